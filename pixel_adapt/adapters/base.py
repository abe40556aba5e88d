"""The interface that known distortions and fitted adapters share."""

import operator
import os
import secrets
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from pixel_adapt.errors import InputError
from pixel_adapt.io.adapter_file import AdapterFile, write_adapter_file
from pixel_adapt.io.arrays import check_image
from pixel_adapt.io.digests import digest

Window = tuple[slice, slice]


def _checked_window(window: Window, image: np.ndarray) -> Window:
    if isinstance(window, tuple) and [type(side) for side in window] == [slice, slice]:
        rows, columns = (range(size)[side] for side, size in zip(window, image.shape, strict=False))
        if rows and columns and rows.step == columns.step == 1:
            return slice(rows.start, rows.stop), slice(columns.start, columns.stop)
    raise InputError(f"A window is two slices with some pixels and no step, as in np.s_[0:512, 0:512], not {window}.")


class Adapter(ABC):
    """A picklable callable that changes how an image looks and never moves a pixel."""

    kind: ClassVar[str]
    """Names the class in adapter files; see `pixel_adapt.adapters.loading.KINDS`."""

    method: str | None = None
    """The method that fitted this adapter; None for a known distortion."""

    fitting: Mapping[str, Any] | None = None
    """How it was fitted: seed, image counts, seconds and the method's own notes."""

    def __call__(self, image: np.ndarray, seed: int | None = None, window: Window | None = None) -> np.ndarray:
        """Adapt an RGB uint8 H×W×3 image into a new array. One seed gives one result; None draws a new one.

        With a `window`, such as `np.s_[100:612, 300:812]`, the result is that crop of the whole, at less cost.
        """
        image = np.ascontiguousarray(check_image(image))
        seed = secrets.randbits(64) if seed is None else operator.index(seed) % 2**64
        if window is None:
            adapted = self.apply(image, seed)
        else:
            adapted = self.apply_to_window(image, seed, _checked_window(window, image))
        return adapted.copy() if np.may_share_memory(adapted, image) else np.ascontiguousarray(adapted)

    @abstractmethod
    def apply(self, image: np.ndarray, seed: int) -> np.ndarray:
        """Adapt a checked, contiguous image without writing to it. `seed` is in [0, 2**64)."""

    def apply_to_window(self, image: np.ndarray, seed: int, window: Window) -> np.ndarray:
        """The window's slices have a start and a stop inside the image."""
        return self.apply(image, seed)[window]

    @abstractmethod
    def describe(self) -> str:
        """What the adapter does, in plain words."""

    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """JSON values that, with `tensors`, are all that `restore` needs."""

    def tensors(self) -> dict[str, np.ndarray]:
        return {}

    @classmethod
    @abstractmethod
    def restore(cls, parameters: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> "Adapter":
        """Rebuild an adapter from untrusted file contents, checking every value."""

    def fingerprint(self) -> str:
        """A SHA-256 of what the adapter does, whenever and wherever it was fitted."""
        tensors = {name: [value.shape, digest(value.tobytes())] for name, value in self.tensors().items()}
        return digest([self.kind, self.parameters(), tensors])

    def summary(self) -> dict[str, Any]:
        """The JSON form that `show --json` prints and run records hold."""
        return {
            "description": self.describe(),
            "kind": self.kind,
            "method": self.method,
            "parameters": self.parameters(),
            "fitting": self.fitting,
            "fingerprint": self.fingerprint(),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the adapter file atomically."""
        contents = AdapterFile(self.kind, self.method, self.parameters(), self.fitting, self.tensors())
        write_adapter_file(Path(path).expanduser(), contents)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.describe()}>"
