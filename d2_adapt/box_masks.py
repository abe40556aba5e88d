"""Bit masks that store only each object's box.

Detectron2's BitMasks hold a whole frame for each object, and its ROI heads copy that frame for each sampled proposal.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from detectron2.data import transforms as T
from detectron2.structures import BitMasks, Boxes
from PIL import Image
from pycocotools import mask as mask_util
from torchvision.ops import roi_align

from d2_adapt.datasets.rle import decode_box, to_rle

Shape = tuple[int, ...]
_KEEP_POSITIONS = (T.NoOpTransform, T.BlendTransform, T.ColorTransform)


class Patch(NamedTuple):
    """The pixels in an object's tight box. An empty mask has none."""

    pixels: np.ndarray
    top: int
    left: int

    @property
    def box(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.left + self.pixels.shape[1], self.top + self.pixels.shape[0]


class BoxMasks(BitMasks):
    """Gives the results of BitMasks. Like PolygonMasks, it stays in main memory, and indexing copies no pixel."""

    def __init__(self, patches: Sequence[Patch], image_size: Shape) -> None:
        self.patches, self.image_size = patches, image_size

    @property
    def tensor(self) -> torch.Tensor:
        """A copy as whole frames."""
        frames = np.zeros((len(self), *self.image_size), bool)
        for frame, patch in zip(frames, self.patches, strict=True):
            left, top, right, bottom = patch.box
            frame[top:bottom, left:right] = patch.pixels
        return torch.from_numpy(frames)

    @property
    def device(self) -> torch.device:
        return torch.device("cpu")

    def to(self, *arguments: Any, **options: Any) -> "BoxMasks":
        return self

    def __len__(self) -> int:
        return len(self.patches)

    def __getitem__(self, item: Any) -> "BoxMasks":
        numbers = torch.arange(len(self))[item.cpu() if isinstance(item, torch.Tensor) else item]
        return BoxMasks([self.patches[number] for number in numbers.reshape(-1).tolist()], self.image_size)

    @staticmethod
    def cat(parts: Sequence[BitMasks]) -> BitMasks:
        return BitMasks(torch.cat([part.tensor for part in parts]))

    def nonempty(self) -> torch.Tensor:
        return torch.tensor([patch.pixels.size > 0 for patch in self.patches], dtype=torch.bool)

    def get_bounding_boxes(self) -> Boxes:
        return Boxes(torch.tensor([patch.box for patch in self.patches], dtype=torch.float32))

    def crop_and_resize(self, boxes: torch.Tensor, mask_size: int) -> torch.Tensor:
        """The mask head's targets. One object at a time goes to the device, for all proposals that it matches."""
        numbers_by_object: dict[int, list[int]] = {}
        for number, patch in enumerate(self.patches):
            numbers_by_object.setdefault(id(patch), []).append(number)
        targets = boxes.new_zeros((len(self), mask_size, mask_size), dtype=torch.bool)
        for numbers in numbers_by_object.values():
            patch = self._with_margin(self.patches[numbers[0]])
            pixels = torch.from_numpy(patch.pixels).to(boxes.device).float()[None, None]
            shifted = boxes[numbers].float() - pixels.new_tensor([patch.left, patch.top] * 2)
            targets[numbers] = roi_align(pixels, [shifted], mask_size, 1.0, 0, aligned=True)[:, 0] >= 0.5
        return targets

    def _with_margin(self, patch: Patch) -> Patch:
        """RoIAlign repeats its input's edge, which is right only at the frame's edge."""
        (left, top, right, bottom), (height, width) = patch.box, self.image_size
        rows, columns = (int(top > 0), int(bottom < height)), (int(left > 0), int(right < width))
        return Patch(np.pad(patch.pixels, (rows, columns)), top - rows[0], left - columns[0])


def transform_masks(segmentations: Sequence[Any], geometry: T.TransformList, shape: Shape) -> BoxMasks:
    """Polygons and run-length codes after the transforms, which give an image of this shape."""
    sizes = {tuple(one["size"]) for one in segmentations if isinstance(one, dict)}
    sources = {size: _source_positions(geometry, size) for size in sizes}

    def transformed(segmentation: Any) -> Patch:
        if isinstance(segmentation, list):
            moved = geometry.apply_polygons([np.asarray(polygon).reshape(-1, 2) for polygon in segmentation])
            if not moved:
                return _trimmed(np.zeros((0, 0), bool), 0, 0)
            return _trimmed(*decode_box(to_rle([polygon.ravel() for polygon in moved], *shape)))
        if positions := sources[tuple(segmentation["size"])]:
            return _resampled(Patch(*decode_box(segmentation)), *positions)
        return _trimmed(geometry.apply_segmentation(mask_util.decode(segmentation)).astype(bool), 0, 0)

    return BoxMasks(list(map(transformed, segmentations)), shape)


def _source_positions(geometry: T.TransformList, size: Shape) -> tuple[np.ndarray, np.ndarray] | None:
    """The source row of each output row, and the same for columns. None if a transform does more than that."""
    rows: np.ndarray = np.arange(size[0], dtype=np.int32)
    columns: np.ndarray = np.arange(size[1], dtype=np.int32)
    for step in geometry.transforms:
        if type(step) is T.ResizeTransform:
            # Through Pillow, as Detectron2 resizes masks, so that both choose the same nearest pixel.
            rows, columns = (
                np.asarray(Image.fromarray(side[None].copy()).resize((length, 1), Image.Resampling.NEAREST))[0]
                for side, length in ((rows, step.new_h), (columns, step.new_w))
            )
        elif type(step) is T.CropTransform:
            rows, columns = rows[step.y0 : step.y0 + step.h], columns[step.x0 : step.x0 + step.w]
        elif type(step) is T.HFlipTransform:
            columns = columns[::-1]
        elif type(step) is T.VFlipTransform:
            rows = rows[::-1]
        elif type(step) not in _KEEP_POSITIONS:
            return None
    return rows, columns


def _resampled(patch: Patch, rows: np.ndarray, columns: np.ndarray) -> Patch:
    left, top, right, bottom = patch.box
    ys, xs = _span((top <= rows) & (rows < bottom)), _span((left <= columns) & (columns < right))
    # Columns first, since they are contiguous in a decoded mask.
    return _trimmed(patch.pixels.T[columns[xs] - left].T[rows[ys] - top], ys.start, xs.start)


def _trimmed(pixels: np.ndarray, top: int, left: int) -> Patch:
    ys, xs = _span(np.any(pixels, axis=1)), _span(np.any(pixels, axis=0))
    return Patch(pixels[ys, xs].copy(), top + ys.start, left + xs.start) if ys.stop else Patch(pixels[:0, :0], 0, 0)


def _span(flags: Any) -> slice:
    """From the first true flag to the last."""
    found = np.flatnonzero(flags)
    return slice(int(found[0]), int(found[-1]) + 1) if found.size else slice(0, 0)
