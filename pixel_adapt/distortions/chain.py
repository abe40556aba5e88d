"""An adapter made of stages: a known distortion, or a fitted camera."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pixel_adapt.adapter import Adapter
from pixel_adapt.distortions.codecs import Heif, Jpeg, Jpeg2000
from pixel_adapt.distortions.optics import Blur
from pixel_adapt.distortions.processing import Gamma, Saturation, Warmth
from pixel_adapt.distortions.sensor import Noise
from pixel_adapt.distortions.stage import Stage
from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.files.digests import seed_for

_ALL: tuple[type[Stage], ...] = (Blur, Noise, Warmth, Saturation, Gamma, Jpeg, Jpeg2000, Heif)
STAGES = {stage.name: stage for stage in _ALL}
MAX_STAGES = 32


class Chain(Adapter):
    """Applies its stages in order. With none, it is the identity."""

    kind = "chain"

    def __init__(self, stages: Iterable[Stage]) -> None:
        self.stages = tuple(stages)
        if len(self.stages) > MAX_STAGES:
            raise InputError(f"A chain may have up to {MAX_STAGES} stages, not {len(self.stages)}.")

    def apply(self, image: np.ndarray, seed: int) -> np.ndarray:
        for index, stage in enumerate(self.stages):
            image = stage(image, seed_for(seed, index))
        return image

    def describe(self) -> str:
        return ", ".join(stage.describe() for stage in self.stages) or "no change"

    def parameters(self) -> dict[str, Any]:
        return {"stages": [{"name": stage.name, "level": stage.level} for stage in self.stages]}

    @classmethod
    def restore(cls, parameters: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> "Chain":
        for stage in parameters["stages"]:
            if stage["name"] not in STAGES:
                raise unknown_name("stage", stage["name"], STAGES)
        return cls(STAGES[stage["name"]](stage["level"]) for stage in parameters["stages"])
