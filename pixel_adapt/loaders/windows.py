"""Which pixels of a frame a later resize and crop will read, and adapting only those."""

import copy
import math

from pixel_adapt.adapters.base import Adapter, Window
from pixel_adapt.adapters.chain import GRID, Chain
from pixel_adapt.adapters.composite import Composite
from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.adapters.stages.codec import Codec

KERNEL_REACH = 4  # of Lanczos, the widest resampling filter, in pixels of the smaller image


def window_behind(crop: Window, resized: tuple[int, ...], frame: tuple[int, ...]) -> Window:
    """`crop` is taken from the frame after it is resized. The last two arguments start with height and width."""

    def behind(side: slice, after: int, before: int) -> slice:
        step = before / after
        margin = 0 if before == after else KERNEL_REACH * max(step, 1) + 1
        return slice(max(math.floor(side.start * step - margin), 0), min(math.ceil(side.stop * step + margin), before))

    return behind(crop[0], resized[0], frame[0]), behind(crop[1], resized[1], frame[1])


class _CropChain(Chain):
    def reach(self, stage: Stage, position: CropPosition) -> float:
        return GRID if isinstance(stage, Codec) and stage.codes_crops_alike else stage.reach(position)


def for_training_crops(adapter: Adapter) -> Adapter:
    """A codec that `codes_crops_alike` then codes only a window and its margin, on the frame's macroblock grid.

    Each block is predicted from those before it, so the pixels differ from the whole frame's. The artifacts are alike.
    """
    if isinstance(adapter, Composite):
        adapter = copy.copy(adapter)
        adapter.parts = tuple(map(for_training_crops, adapter.parts))
    return _CropChain(adapter.stages) if isinstance(adapter, Chain) else adapter
