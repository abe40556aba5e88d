"""An adapter made of stages: a known distortion, or a fitted camera."""

from collections.abc import Iterable, Mapping
from itertools import accumulate
from operator import mul
from typing import Any

import numpy as np

from pixel_adapt.adapters.base import Adapter, Window
from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.adapters.stages.registry import make_stage
from pixel_adapt.adapters.stages.scale import Scale, resized
from pixel_adapt.errors import InputError
from pixel_adapt.io.digests import seed_for

GRID = 16  # JPEG's block with 4:2:0 chroma. A piece that starts on it keeps the frame's blocks.
MAX_STAGES = 32


class Chain(Adapter):
    """Applies its stages in order. With none, it is the identity."""

    kind = "chain"

    def __init__(self, stages: Iterable[Stage]) -> None:
        self.stages = tuple(stages)
        if len(self.stages) > MAX_STAGES:
            raise InputError(f"A chain may have up to {MAX_STAGES} stages, not {len(self.stages)}.")
        scales = [stage.at(1).level for stage in self.stages if isinstance(stage, Scale)]
        if max(accumulate(scales, mul), default=1) > Scale.limits[1]:
            raise InputError(f"A chain may enlarge an image up to {Scale.limits[1]} times in all.")

    def apply(self, image: np.ndarray, seed: int) -> np.ndarray:
        return apply_stages(image, self._drawn(image, seed), CropPosition.whole(image))

    def apply_to_window(self, image: np.ndarray, seed: int, window: Window) -> np.ndarray:
        (height, width), drawn = image.shape[:2], self._drawn(image, seed)
        reaches = (self.reach(stage, CropPosition.whole(image)) for stage, _ in drawn)
        reach = int(min(sum(reaches), height + width))
        top, left = (max(side.start - reach, 0) // GRID * GRID for side in window)
        bottom, right = (-(-(side.stop + reach) // GRID) * GRID for side in window)
        piece = apply_stages(
            np.ascontiguousarray(image[top:bottom, left:right]), drawn, CropPosition(top, left, height, width)
        )
        return piece[window[0].start - top : window[0].stop - top, window[1].start - left : window[1].stop - left]

    def reach(self, stage: Stage, position: CropPosition) -> float:
        """The margin around a window that this stage gets."""
        return stage.reach(position)

    def _drawn(self, frame: np.ndarray, seed: int) -> list[tuple[Stage, int]]:
        """The stages that this seed applies, each at one level, and their own seeds."""
        drawn = {
            index: stage.at(seed_for(seed, index, "level") / 2**64) if stage.varies else stage
            for index, stage in enumerate(self.stages)
            if stage.p == 1 or seed_for(seed, index, "p") / 2**64 < stage.p
        }
        return [(stage.for_frame(frame), seed_for(seed, index)) for index, stage in drawn.items()]

    def describe(self) -> str:
        return ", ".join(stage.describe() for stage in self.stages) or "no change"

    def parameters(self) -> dict[str, Any]:
        return {
            "stages": [
                {"name": stage.name, "level": stage.level, **stage.options(), **_chance(stage)} for stage in self.stages
            ]
        }

    @classmethod
    def restore(cls, parameters: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> "Chain":
        return cls(
            make_stage(stage["name"], stage["level"], {k: v for k, v in stage.items() if k not in ("name", "level")})
            for stage in parameters["stages"]
        )


def apply_stages(piece: np.ndarray, seeded: Iterable[tuple[Stage, int]], position: CropPosition) -> np.ndarray:
    """Stages of one level each, with their seeds. The result has the piece's size."""
    height, width = piece.shape[:2]
    for stage, seed in seeded:
        before, piece = len(piece), stage(piece, seed, position)
        if len(piece) != before:
            position = CropPosition(*(round(value * len(piece) / before) for value in position))
    return resized(piece, height, width)


def _chance(stage: Stage) -> dict[str, float]:
    return {} if stage.p == 1 else {"p": stage.p}
