"""An adapter made of stages: a known distortion, or a fitted camera."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from itertools import accumulate
from operator import mul
from typing import Any

import numpy as np

from pixel_adapt.adapters.base import Adapter, Window
from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.adapters.stages.codecs import Heif, Jpeg, Jpeg2000, Webp
from pixel_adapt.adapters.stages.optics import Blur, Fringe, Vignette
from pixel_adapt.adapters.stages.processing import Gamma, Saturation, Scale, Sharpen, Warmth, resized
from pixel_adapt.adapters.stages.sensor import Noise
from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.io.digests import seed_for

_ALL: list[type[Stage]] = [Scale, Fringe, Blur, Vignette, Noise, Sharpen, Warmth, Saturation, Gamma]
_ALL += [Jpeg, Jpeg2000, Heif, Webp]
STAGES = {stage.name: stage for stage in _ALL}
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
        return self.apply_at(image, seed, CropPosition.whole(image))

    def apply_at(self, piece: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        """A piece of a frame. Near the piece's own borders, the result differs from the frame's."""
        height, width = piece.shape[:2]
        for index, stage in enumerate(self._drawn(seed)):
            before = piece.shape[0]
            piece = stage(piece, seed_for(seed, index), position)
            position = CropPosition(*(round(value * piece.shape[0] / before) for value in position))
        return resized(piece, height, width)

    def apply_to_window(self, image: np.ndarray, seed: int, window: Window) -> np.ndarray:
        height, width = image.shape[:2]
        reach = int(min(sum(stage.reach(CropPosition.whole(image)) for stage in self._drawn(seed)), height + width))
        top, left = (max(side.start - reach, 0) // GRID * GRID for side in window)
        bottom, right = (-(-(side.stop + reach) // GRID) * GRID for side in window)
        piece = self.apply_at(
            np.ascontiguousarray(image[top:bottom, left:right]), seed, CropPosition(top, left, height, width)
        )
        return piece[window[0].start - top : window[0].stop - top, window[1].start - left : window[1].stop - left]

    def _drawn(self, seed: int) -> list[Stage]:
        return [
            stage.at(seed_for(seed, index, "level") / 2**64) if stage.varies else stage
            for index, stage in enumerate(self.stages)
        ]

    def describe(self) -> str:
        return ", ".join(stage.describe() for stage in self.stages) or "no change"

    def parameters(self) -> dict[str, Any]:
        return {"stages": [{"name": stage.name, "level": stage.level, **stage.options()} for stage in self.stages]}

    @classmethod
    def restore(cls, parameters: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> "Chain":
        return cls(
            make_stage(stage["name"], stage["level"], {k: v for k, v in stage.items() if k not in ("name", "level")})
            for stage in parameters["stages"]
        )


def make_stage(name: str, level: Any, options: Mapping[str, Any]) -> Stage:
    if name not in STAGES:
        raise unknown_name("stage", name, STAGES)
    known = [field.name for field in fields(STAGES[name])[1:]]
    for option in options:
        if option not in known:
            raise unknown_name(f"option of {name}", option, known) if known else InputError(f"{name} has no options.")
    return STAGES[name](level, **options)
