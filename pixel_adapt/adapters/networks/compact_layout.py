"""The sizes of the compact generator, and the shapes of its weights."""

from pixel_adapt.adapters.networks.base import Shapes

LEVELS = 3  # of the pyramid, above its coarsest plane
CELL = 4  # the control network has one position for each CELL×CELL pixels
# Each band's local power, for luma and for chroma; the three coarse values; the finest luma band itself.
FEATURES = 2 * LEVELS + 3 + CELL**2
# A gain and a noise level for each of those bands; a pattern to add to the finest.
CONTROLS = 4 * LEVELS + CELL**2
WIDTHS = (24, 16)

SHAPES: Shapes = {
    "blur": (1,),
    "weight0": (WIDTHS[0], FEATURES, 1, 1),
    "bias0": (WIDTHS[0],),
    "weight1": (WIDTHS[1], WIDTHS[0], 3, 3),
    "bias1": (WIDTHS[1],),
    "weight2": (CONTROLS, WIDTHS[1], 1, 1),
    "bias2": (CONTROLS,),
    "steps": (2, 64),
}
