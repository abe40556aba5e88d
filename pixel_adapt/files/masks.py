"""Label images, and which image each belongs to."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import ImageOps

from pixel_adapt.errors import InputError, first_few
from pixel_adapt.files.image_sets import find_images
from pixel_adapt.files.images import open_image

# What may follow an image's stem in its mask's name, in lower case.
MASK_ENDINGS = ("", "_mask", "-mask", ".mask", "_gt", "_label", "_labels", "_seg", "_instances", "_3gt")


def read_mask(path: Path) -> tuple[np.ndarray, bool]:
    """A mask's values as stored (grey levels, palette indices, or 0xRRGGBB colours), and whether it is a JPEG."""
    with open_image(path) as image:
        is_jpeg = image.format in ("JPEG", "MPO")
        ImageOps.exif_transpose(image, in_place=True)
        values = np.asarray(image.convert("L") if is_jpeg else image).astype(np.int32)
    if values.ndim == 2:
        return values, is_jpeg
    if values.shape[2] in (2, 4):
        values = _without_alpha(values[..., :-1], values[..., -1])
    if (values == values[..., :1]).all():
        return values[..., 0], is_jpeg
    return values[..., 0] << 16 | values[..., 1] << 8 | values[..., 2], is_jpeg


def _without_alpha(colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Transparent pixels are background. Where all colour is black, the alpha itself is the mask."""
    if not colours.any() and alpha.min() != alpha.max():
        return alpha[..., None]
    return colours * (alpha > 0)[..., None]


def pair_with_masks(images: Sequence[Path], image_dir: Path, mask_dir: Path) -> list[tuple[Path, Path]]:
    """Each image with the mask of the same sub-folder and stem, perhaps with an ending such as `_mask`."""
    masks: dict[str, list[Path]] = {}
    for mask in find_images(mask_dir, "The mask folder"):
        masks.setdefault(_key(mask, mask_dir), []).append(mask)
    pairs, missing = [], []
    for image in images:
        candidates = ([m for m in masks.get(_key(image, image_dir) + end, []) if m != image] for end in MASK_ENDINGS)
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


def _key(path: Path, folder: Path) -> str:
    return path.relative_to(folder).with_suffix("").as_posix().lower()
