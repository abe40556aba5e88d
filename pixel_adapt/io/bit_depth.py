"""Images with more than 8 bits in a channel."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image
from PIL.PngImagePlugin import PngImageFile
from PIL.PpmImagePlugin import PpmImageFile

from pixel_adapt.errors import InputError

# Cameras store up to 14 bits in the low end of 16.
SENSOR_LEVELS = 2**14
FRAMES_CHECKED = 100


def stored_bits(image: Image.Image) -> int:
    """The bits in a channel, as an image that is not loaded yet declares them."""
    if image.format == "TIFF":
        return int(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 1)))
    # Pillow gives 16-bit color the mode of 8-bit color. Only its decoder's arguments differ.
    tiles = image.tile if isinstance(image, PngImageFile | PpmImageFile) else []
    is_deep_color = any(re.search(";16|65535", str(tile[3])) for tile in tiles)
    return 16 if is_deep_color or image.mode.startswith("I") else 8


def read_16_bits(path: Path) -> np.ndarray:
    """Gray, RGB or RGBA as stored. Pillow keeps only the high byte of 16-bit color."""
    values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise ValueError("its 16-bit pixels cannot be decoded")
    return values if values.ndim == 2 else values[..., [2, 1, 0, 3][: values.shape[2]]]


def check_range(path: Path, values: np.ndarray) -> None:
    """Raise if a 16-bit frame may be 10-, 12- or 14-bit data, which no header tells from a dark frame.

    A guessed range would stretch a dark frame, or differ between the training and the test folder.
    """
    peak = int(values.max())
    # Data that was scaled up to 16 bits has steps of 257, or of 4 and its multiples.
    if peak >= SENSOR_LEVELS or not (values % 257).any() or (not (values % 4).any() and values.min() < peak):
        return
    if not _has_bright_frame(path.parent, path.suffix, path.parent.stat().st_mtime_ns):
        raise InputError(
            f"{path} has 16 bits, but no value above {peak}, and the frames beside it are as dark. This looks like "
            "data of 14 bits or fewer, which would be read as nearly black. Scale the files to 16 bits (multiply "
            "12-bit data by 16), or save them with 8 bits."
        )


@lru_cache(1024)
def _has_bright_frame(folder: Path, suffix: str, changed_at: int) -> bool:
    """Whether a folder's files use all 16 bits. `changed_at` renews the cached answer."""
    paths = sorted(path for path in folder.iterdir() if path.suffix == suffix and path.is_file())
    for path in paths[:: len(paths) // FRAMES_CHECKED + 1]:
        # A damaged file is named when its own turn comes.
        with suppress(OSError, ValueError, cv2.error):
            if np.atleast_3d(read_16_bits(path))[..., :3].max() >= SENSOR_LEVELS:
                return True
    return False
