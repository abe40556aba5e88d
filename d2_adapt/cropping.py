"""Looking ahead in a list of augmentations, so that only the pixels that a crop keeps are adapted."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from detectron2.data import transforms as T

from pixel_adapt.adapters.base import Window
from pixel_adapt.loaders.windows import window_behind

# These draw from the image's shape alone. Subclasses may not.
_RESIZES = (T.Resize, T.ResizeShortestEdge, T.ResizeScale)
_CROPS = (T.RandomCrop, T.FixedSizeCrop)


def draw_up_to_crop(augmentations: Sequence[Any], frame: tuple[int, ...]) -> tuple[list[Any], Window | None]:
    """The list with its leading flips, resize and crop drawn, and the part of the frame that they keep."""
    kinds = [type(augmentation) for augmentation in augmentations]
    count = next((number for number, kind in enumerate(kinds) if kind not in (T.RandomFlip, *_RESIZES)), len(kinds))
    if count == len(kinds) or kinds[count] not in _CROPS or sum(kind in _RESIZES for kind in kinds[:count]) > 1:
        return list(augmentations), None
    shape, drawn = frame[:2], []
    for augmentation in augmentations[: count + 1]:
        drawn.append(transform := augmentation.get_transform(np.broadcast_to(np.uint8(0), (*shape, 3))))
        shape = (transform.new_h, transform.new_w) if isinstance(transform, T.ResizeTransform) else shape
    crop = T.TransformList(drawn[-1:])[0]  # FixedSizeCrop pads after it
    rows, columns = slice(crop.y0, crop.y0 + crop.h), slice(crop.x0, crop.x0 + crop.w)
    for transform in drawn:
        rows = _mirrored(rows, shape[0]) if isinstance(transform, T.VFlipTransform) else rows
        columns = _mirrored(columns, shape[1]) if isinstance(transform, T.HFlipTransform) else columns
    return [*drawn, *augmentations[count + 1 :]], window_behind((rows, columns), shape, frame)


def _mirrored(side: slice, size: int) -> slice:
    return slice(size - side.stop, size - side.start)
