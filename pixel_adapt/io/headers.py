"""What an image file says of how it was coded."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags
from PIL.JpegImagePlugin import JpegImageFile, get_sampling

from pixel_adapt.io.images import open_image

QUARTER_TURNS = range(5, 9)  # EXIF orientations


@dataclass(frozen=True)
class Header:
    format: str | None
    """Pillow's name for it, or FFmpeg's for a video's codec."""
    tables: tuple[int, ...] = ()
    """A JPEG's 64 luma and 64 chroma steps, by rows."""
    subsampling: int = 420


def read_header(path: Path) -> Header:
    with open_image(path) as image:
        if not isinstance(image, JpegImageFile) or image.mode == "CMYK":
            return Header(image.format)
        luma, chroma = (image.quantization[image.layer[min(n, image.layers - 1)][3]] for n in (0, 1))
        steps = tuple(min(max(step, 1), 255) for step in (*luma, *chroma))
        subsampling = {0: 444, 1: 422}.get(get_sampling(image), 420)
        if image.getexif().get(ExifTags.Base.Orientation) not in QUARTER_TURNS:
            return Header("JPEG", steps, subsampling)
        # Turning the pixels upright swaps the frequencies down and across, and the axis on which chroma is halved.
        turned = np.reshape(steps, (2, 8, 8)).swapaxes(1, 2)
        return Header("JPEG", tuple(turned.ravel().tolist()), 440 if subsampling == 422 else subsampling)
