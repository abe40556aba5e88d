"""Which pixels of a frame a later resize and crop will read."""

import math

from pixel_adapt.adapters.base import Window

KERNEL_REACH = 4  # of Lanczos, the widest resampling filter, in pixels of the smaller image


def window_behind(crop: Window, resized: tuple[int, ...], frame: tuple[int, ...]) -> Window:
    """`crop` is taken from the frame after it is resized. The last two arguments start with height and width."""

    def behind(side: slice, after: int, before: int) -> slice:
        step = before / after
        margin = 0 if before == after else KERNEL_REACH * max(step, 1) + 1
        return slice(max(math.floor(side.start * step - margin), 0), min(math.ceil(side.stop * step + margin), before))

    return behind(crop[0], resized[0], frame[0]), behind(crop[1], resized[1], frame[1])
