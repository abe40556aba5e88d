"""The one image reader and writer behind every command and both hosts."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from zlib import Z_RLE

import numpy as np
from PIL import ExifTags, Image, ImageOps
from PIL.PngImagePlugin import PngInfo
from pillow_heif import register_heif_opener

from pixel_adapt.errors import InputError
from pixel_adapt.io.atomic import atomic_path
from pixel_adapt.io.bit_depth import SENSOR_LEVELS, check_range, read_16_bits, stored_bits

register_heif_opener()

_STAMP_KEY = "pixel-adapt"
_QUARTER_TURNS = (5, 6, 7, 8)  # EXIF orientations that swap width and height


@contextmanager
def open_image(path: Path, embedded: bytes | None = None) -> Iterator[Image.Image]:
    """Open a file, or an image `embedded` in it. Name the file in any error, also one raised while decoding."""
    try:
        with Image.open(io.BytesIO(embedded) if embedded else path) as image:
            yield image
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"The image {path} does not exist. Check the path.") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is too large: {str(error).split(', could')[0]}. Cut it into tiles.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(f"{path} cannot be read as an image ({error}). Replace or remove it.") from error


def read_image(path: Path, embedded: bytes | None = None) -> np.ndarray:
    """RGB uint8 H×W×3, turned upright by its EXIF tag, with 16-bit values scaled and alpha dropped."""
    with open_image(path, embedded) as image:
        bits = stored_bits(image)
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "F":
            raise InputError(f"{path} holds floating-point pixels of unknown range. Save it with 8 or 16 bits.")
        if image.mode.startswith("I"):
            values = np.asarray(image, np.float32)
            if values.min() < 0 or values.max() > 65535:
                raise InputError(f"{path} holds signed or 32-bit pixels of unknown range. Save it with 8 or 16 bits.")
            if bits >= 16:
                check_range(path, values)
            step = (2 ** min(bits, 16) - 1) / 255
            return np.stack([np.rint(values / step).astype(np.uint8)] * 3, axis=-1)
        # Pillow warns about a palette with transparency unless it goes through RGBA.
        opaque = image.convert("RGBA") if image.mode == "P" else image
        rgb = np.asarray(opaque if opaque.mode == "RGB" else opaque.convert("RGB"))
        if bits == 16 and not embedded and rgb.max() <= SENSOR_LEVELS >> 8:
            check_range(path, read_16_bits(path)[..., :3])
        return rgb


def image_size(path: Path) -> tuple[int, int]:
    """Height and width of what `read_image` returns, from the header alone."""
    with open_image(path) as image:
        # PngImageFile.getexif decodes all pixels to look for a late chunk; the base method does not.
        turned = Image.Image.getexif(image).get(ExifTags.Base.Orientation) in _QUARTER_TURNS
        # Pillow reports a TIFF's size upright already.
        return (image.width, image.height) if turned and image.format != "TIFF" else (image.height, image.width)


def write_png(
    path: Path, pixels: np.ndarray, stamp: str = "", palette: Mapping[int, Sequence[int]] | None = None
) -> None:
    """Write atomically, with a stamp that marks the file as ours and says what it was made from."""
    info = PngInfo()
    info.add_text(_STAMP_KEY, stamp)
    image = Image.fromarray(pixels)
    if palette:
        image.putpalette([level for index in range(256) for level in palette.get(index, (0, 0, 0))])
    with atomic_path(path) as partial:
        image.save(partial, "PNG", pnginfo=info, compress_level=1, compress_type=Z_RLE)


def read_stamp(path: Path) -> str | None:
    """The stamp from `write_png`, or None if something else wrote the file."""
    try:
        with open_image(path) as image:
            return image.info.get(_STAMP_KEY)
    except InputError:
        return None
