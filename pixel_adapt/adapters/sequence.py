"""Adapters that run one after the other, such as a colour change and then a camera."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pixel_adapt.adapters.base import Adapter, Window
from pixel_adapt.adapters.loading import restore
from pixel_adapt.io.digests import seed_for

MAX_PARTS = 4


class Sequence(Adapter):
    kind = "sequence"

    def __init__(self, parts: Iterable[Adapter]) -> None:
        self.parts = tuple(parts)

    def apply(self, image: np.ndarray, seed: int) -> np.ndarray:
        return self.apply_to_window(image, seed, np.s_[0 : image.shape[0], 0 : image.shape[1]])

    def apply_to_window(self, image: np.ndarray, seed: int, window: Window) -> np.ndarray:
        *before, last = self.parts
        for number, part in enumerate(before):
            image = part.apply(image, seed_for(seed, number))
        return last.apply_to_window(image, seed_for(seed, len(before)), window)

    def describe(self) -> str:
        return "; then ".join(part.describe() for part in self.parts)

    def parameters(self) -> dict[str, Any]:
        return {"parts": [{"kind": part.kind, "parameters": part.parameters()} for part in self.parts]}

    def tensors(self) -> dict[str, np.ndarray]:
        return {f"{n}.{name}": value for n, part in enumerate(self.parts) for name, value in part.tensors().items()}

    @classmethod
    def restore(cls, parameters: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> "Sequence":
        parts = parameters["parts"]
        if not 0 < len(parts) <= MAX_PARTS or any(part["kind"] == cls.kind for part in parts):
            raise ValueError(f"a sequence has 1 to {MAX_PARTS} parts, and none is a sequence")

        def own(number: int) -> dict[str, np.ndarray]:
            return {name.partition(".")[2]: value for name, value in tensors.items() if name.startswith(f"{number}.")}

        return cls(restore(part["kind"], part["parameters"], own(number)) for number, part in enumerate(parts))
