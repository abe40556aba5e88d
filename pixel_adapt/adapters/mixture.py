"""An adapter that draws one of several for each image, such as a camera by day and the same camera at night."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pixel_adapt.adapters.base import Adapter, Window
from pixel_adapt.adapters.composite import Composite, restore_parts
from pixel_adapt.errors import InputError
from pixel_adapt.io.digests import seed_for
from pixel_adapt.io.settings import checked_number

MAX_PARTS = 256


class Mixture(Composite):
    kind = "mixture"

    def __init__(self, parts: Iterable[Adapter], weights: Iterable[float]) -> None:
        super().__init__(parts)
        self.weights = tuple(checked_number("A weight", weight, 1e-9, 1) for weight in weights)
        if not len(self.weights) == len(self.parts) <= MAX_PARTS:
            raise InputError(f"A mixture may have up to {MAX_PARTS} adapters, each with a weight.")

    def draw(self, seed: int) -> Adapter:
        ends = np.cumsum(self.weights)
        return self.parts[int(np.searchsorted(ends, ends[-1] * (seed_for(seed, "part") / 2**64)))]

    def apply_to_window(self, image: np.ndarray, seed: int, window: Window) -> np.ndarray:
        return self.draw(seed).apply_to_window(image, seed, window)

    def describe(self) -> str:
        shares = np.divide(self.weights, sum(self.weights))
        return "; ".join(
            f"{share:.0%} of the images: {part.describe()}" for share, part in zip(shares, self.parts, strict=True)
        )

    def parameters(self) -> dict[str, Any]:
        return super().parameters() | {"weights": list(self.weights)}

    @classmethod
    def restore(cls, parameters: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> "Mixture":
        return cls(restore_parts(parameters, tensors, MAX_PARTS, ("mixture",)), parameters["weights"])


def mix(weighted: Iterable[tuple[Adapter, float]]) -> Adapter:
    """A flat mixture in which equal adapters are one part, or the adapter itself if there is only one."""
    parts: dict[str, Adapter] = {}
    weights: dict[str, float] = {}
    for adapter, weight in weighted:
        inner = zip(adapter.parts, adapter.weights, strict=True) if isinstance(adapter, Mixture) else [(adapter, 1.0)]
        total = sum(adapter.weights) if isinstance(adapter, Mixture) else 1
        for part, share in inner if weight > 0 else ():
            parts.setdefault(key := part.fingerprint(), part)
            weights[key] = weights.get(key, 0) + weight * share / total
    shares = [max(round(weight / sum(weights.values()), 4), 1e-4) for weight in weights.values()]
    return Mixture(parts.values(), shares) if len(parts) > 1 else next(iter(parts.values()))
