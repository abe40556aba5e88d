"""One image's colour change as a .cube LUT."""

from pathlib import Path

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.color.base import ColorAdapter
from pixel_adapt.adapters.color.lut import NODES
from pixel_adapt.errors import InputError
from pixel_adapt.io.atomic import write_text
from pixel_adapt.io.digests import seed_for
from pixel_adapt.io.images import read_image
from pixel_adapt.io.ownership import refuse_foreign_text

TITLE = 'TITLE "pixel-adapt"'


def export_cube(adapter: Adapter, image: Path, output: Path, seed: int) -> None:
    """Write the change that `pixel-adapt apply` makes to this file with this seed."""
    if not isinstance(adapter, ColorAdapter):
        raise InputError(f"Only a colour adapter is a LUT, and this one is: {adapter.describe()}.")
    lut = adapter.lut_for(read_image(image), seed_for(seed, image.stem))
    if lut.illumination is not None:
        raise InputError("This adapter lights the frame unevenly, which a LUT cannot. Fit it with --preset style.")
    refuse_foreign_text(output, TITLE)
    rows = (f"{red:.6f} {green:.6f} {blue:.6f}" for red, green, blue in lut.table.clip(0, 1).T.tolist())
    write_text(output, "\n".join([TITLE, f"LUT_3D_SIZE {NODES}", *rows, ""]))
