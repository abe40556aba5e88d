"""Label images, and which image each belongs to."""

from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

import numpy as np
from PIL import ExifTags, Image, ImageOps

from pixel_adapt.errors import InputError, first_few
from pixel_adapt.io.bit_depth import read_16_bits, stored_bits
from pixel_adapt.io.image_sets import find_images
from pixel_adapt.io.images import open_image

# What may follow an image's stem in its mask's name, in lower case.
MASK_ENDINGS = ("", "_mask", "-mask", ".mask", "_gt", "_label", "_labels", "_seg", "_instances", "_3gt")


def read_mask(path: Path) -> tuple[np.ndarray, bool]:
    """A mask's values as stored (grey levels, palette indices, or 0xRRGGBB colours), and whether it is a JPEG."""
    with open_image(path) as image:
        is_jpeg = image.format in ("JPEG", "MPO")
        is_deep_color = stored_bits(image) == 16 and len(image.getbands()) > 1
        values = _upright_16_bits(path, image) if is_deep_color else _upright(image, is_jpeg)
    if values.dtype.kind == "f" and not (values % 1 == 0).all():
        raise InputError(f"{path} holds fractions, which name no class or instance. Export it with whole numbers.")
    values = values.astype(np.int32)
    if values.ndim == 2:
        return values, is_jpeg
    if values.shape[2] in (2, 4):
        values = _without_alpha(values[..., :-1], values[..., -1])
    if (values == values[..., :1]).all():
        return values[..., 0], is_jpeg
    if is_deep_color and values.max() > 255:
        values = _as_8_bit_colors(values, path)
    return values[..., 0] << 16 | values[..., 1] << 8 | values[..., 2], is_jpeg


def run_starts(pixels: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts in a flat array."""
    return np.flatnonzero(np.concatenate([[True], pixels[1:] != pixels[:-1]]))


def _upright(image: Image.Image, is_jpeg: bool) -> np.ndarray:
    ImageOps.exif_transpose(image, in_place=True)
    if is_jpeg or image.mode == "1" or (image.mode == "P" and _shows_gray_levels(image)):
        return np.asarray(image.convert("L"))
    return np.asarray(image.convert("RGB") if image.mode == "CMYK" else image)


def _upright_16_bits(path: Path, image: Image.Image) -> np.ndarray:
    values = read_16_bits(path)
    if image.format == "TIFF":  # OpenCV has turned it
        return values
    channels = [Image.fromarray(channel) for channel in np.moveaxis(values, -1, 0)]
    for channel in channels:
        channel.getexif()[ExifTags.Base.Orientation] = image.getexif().get(ExifTags.Base.Orientation, 1)
    return np.dstack([_upright(channel, is_jpeg=False) for channel in channels])


def _as_8_bit_colors(colors: np.ndarray, path: Path) -> np.ndarray:
    def count(channels: np.ndarray) -> int:
        return len(np.unique(channels @ np.array([1 << 32, 1 << 16, 1], np.int64)))

    if count(colors >> 8) < count(colors):
        raise InputError(f"{path} has 16-bit colours that are the same in 8 bits. Export it with one channel.")
    return colors >> 8


def _shows_gray_levels(image: Image.Image) -> bool:
    """Whether a palette only compresses a grey image. Optimisers order such a palette as they like."""
    palette = np.reshape(image.getpalette() or [], (-1, 3))
    used = np.flatnonzero(image.histogram()[: len(palette)])
    return bool((palette == palette[:, :1]).all()) and len(set(palette[used, 0])) == len(used) > 0


def _without_alpha(colors: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Transparent pixels are background. Where all colour is black, the alpha itself is the mask."""
    if not colors.any() and alpha.min() != alpha.max():
        return alpha[..., None]
    return colors * (alpha > 0)[..., None]


def read_valid_region(path: Path) -> np.ndarray:
    """A boolean image that is true where the file is not black: the pixels that count."""
    values, is_jpeg = read_mask(path)
    valid = values >= 128 if is_jpeg else values > 0
    if not valid.any():
        raise InputError(f"{path} is black all over, so no pixel would count. Paint the valid region white.")
    return valid


def region_for(valid: np.ndarray, image: np.ndarray, name: str) -> np.ndarray:
    """The valid region, if it has the size of the image."""
    if valid.shape != image.shape[:2]:
        raise InputError(
            f"The valid-region mask is {valid.shape[1]}×{valid.shape[0]}, but {name} is "
            f"{image.shape[1]}×{image.shape[0]}. Draw the mask on one of the camera's frames."
        )
    return valid


def scaled_region(valid: np.ndarray, image: np.ndarray, name: str) -> np.ndarray:
    """The valid region for a frame that may be binned, and so have the same shape at another size."""
    height, width = image.shape[:2]
    if abs(height * valid.shape[1] - width * valid.shape[0]) < 2 * max(valid.shape):
        return np.asarray(Image.fromarray(valid).resize((width, height), Image.Resampling.NEAREST))
    return region_for(valid, image, name)


def pair_with_masks(images: Sequence[Path], image_dir: Path, mask_dir: Path) -> list[tuple[Path, Path]]:
    """Each image with the mask of the same sub-folder and stem, perhaps with an ending such as `_mask`."""
    masks: dict[str, list[Path]] = {}
    for mask in find_images(mask_dir, "The mask folder"):
        masks.setdefault(pairing_key(mask, mask_dir), []).append(mask)
    pairs, missing = [], []
    for image in images:
        candidates = (
            [m for m in masks.get(pairing_key(image, image_dir) + end, []) if m != image] for end in MASK_ENDINGS
        )
        found = next(filter(None, candidates), [])
        if len(found) > 1:
            raise InputError(f"{image} has several masks: {first_few(found)}. Keep one.")
        pairs += [(image, mask) for mask in found]
        missing += [] if found else [image]
    # Masks may lie among the images.
    used = {mask for _, mask in pairs}
    if missing := [image.relative_to(image_dir) for image in missing if image not in used]:
        raise InputError(
            f"{mask_dir} has no mask for {first_few(missing)}. Name each mask as its image, "
            "or with an ending such as _mask or _GT."
        )
    return pairs


def pairing_key(path: Path, folder: Path) -> str:
    return normalize("NFC", path.relative_to(folder).with_suffix("").as_posix()).lower()
