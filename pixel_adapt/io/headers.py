"""What an image file says of how it was coded."""

from dataclasses import dataclass
from pathlib import Path

from PIL.JpegImagePlugin import JpegImageFile, get_sampling

from pixel_adapt.io.images import open_image


@dataclass(frozen=True)
class Header:
    format: str | None
    """Pillow's name for it."""
    tables: tuple[int, ...] = ()
    """A JPEG's 64 luma and 64 chroma steps, by rows."""
    subsampling: int = 420


def read_header(path: Path) -> Header:
    with open_image(path) as image:
        if not isinstance(image, JpegImageFile) or image.mode == "CMYK":
            return Header(image.format)
        luma, chroma = (image.quantization[image.layer[min(n, image.layers - 1)][3]] for n in (0, 1))
        steps = tuple(min(max(step, 1), 255) for step in (*luma, *chroma))
        return Header("JPEG", steps, {0: 444, 1: 422}.get(get_sampling(image), 420))
