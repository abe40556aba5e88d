"""What adapters that are made of other adapters share: how their parts are stored."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.loading import restore


class Composite(Adapter):
    def __init__(self, parts: Iterable[Adapter]) -> None:
        self.parts = tuple(parts)

    def apply(self, image: np.ndarray, seed: int) -> np.ndarray:
        return self.apply_to_window(image, seed, np.s_[0 : image.shape[0], 0 : image.shape[1]])

    def parameters(self) -> dict[str, Any]:
        return {"parts": [{"kind": part.kind, "parameters": part.parameters()} for part in self.parts]}

    def tensors(self) -> dict[str, np.ndarray]:
        return {f"{n}.{name}": value for n, part in enumerate(self.parts) for name, value in part.tensors().items()}


def restore_parts(
    parameters: Mapping[str, Any], tensors: Mapping[str, np.ndarray], most: int, forbidden: tuple[str, ...]
) -> list[Adapter]:
    """The limits keep a damaged file from nesting without end."""
    parts = parameters["parts"]
    if not 0 < len(parts) <= most or any(part["kind"] in forbidden for part in parts):
        raise ValueError(f"it must have 1 to {most} parts, and none of the kinds {', '.join(forbidden)}")

    def own(number: int) -> dict[str, np.ndarray]:
        return {name.partition(".")[2]: value for name, value in tensors.items() if name.startswith(f"{number}.")}

    return [restore(part["kind"], part["parameters"], own(number)) for number, part in enumerate(parts)]
