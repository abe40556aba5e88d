"""Adapters that run one after the other, such as a colour change and then a camera."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pixel_adapt.adapters.base import Window
from pixel_adapt.adapters.composite import Composite, restore_parts
from pixel_adapt.io.digests import seed_for

MAX_PARTS = 4


class Sequence(Composite):
    kind = "sequence"

    def apply_to_window(self, image: np.ndarray, seed: int, window: Window) -> np.ndarray:
        *before, last = self.parts
        for number, part in enumerate(before):
            image = part.apply(image, seed_for(seed, number))
        return last.apply_to_window(image, seed_for(seed, len(before)), window)

    def describe(self) -> str:
        return "; then ".join(part.describe() for part in self.parts)

    @classmethod
    def restore(cls, parameters: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> "Sequence":
        return cls(restore_parts(parameters, tensors, MAX_PARTS, ("sequence", "mixture")))
