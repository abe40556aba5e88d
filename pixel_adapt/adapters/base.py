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
    """A picklable callable that changes how an image looks and never moves a pixel, so labels stay right.

    `pixel_adapt.fit` and `pixel_adapt.load` make one.

    Example:
        >>> import pixel_adapt
        >>> adapter = pixel_adapt.load("gamma:2")
        >>> adapter(np.full((1, 1, 3), 128, np.uint8)).tolist()
        [[[64, 64, 64]]]
    """

    kind: ClassVar[str]
    """Names the class in adapter files; see `pixel_adapt.adapters.loading.KINDS`."""

    method: str | None = None
    """The method that fitted this adapter; None for a known distortion."""

    fitting: Mapping[str, Any] | None = None
    """How it was fitted: seed, image counts, seconds and the method's own notes."""

    def __call__(self, image: np.ndarray, seed: int | None = None, window: Window | None = None) -> np.ndarray:
        """Adapt one image.

        Args:
            image: RGB uint8 of shape H×W×3. It is not changed.
            seed: One seed gives one result. With None, each call draws a new one.
            window: Two slices. The result is that crop of the whole, often at less cost.

        Returns:
            A new RGB uint8 array, of the shape of the image or of the window.

        Raises:
            InputError: If the image or the window has another form.

        Example:
            >>> import pixel_adapt
            >>> adapter, image = pixel_adapt.load("camera:F"), np.full((64, 64, 3), 128, np.uint8)
            >>> np.array_equal(adapter(image, 0, np.s_[8:24, 16:48]), adapter(image, 0)[8:24, 16:48])
            True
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
        """Say what the adapter does.

        Returns:
            Plain words, as `pixel-adapt show` prints them.

        Example:
            >>> import pixel_adapt
            >>> pixel_adapt.load("noise:5..20").describe()
            'noise σ 5 to 20'
        """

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
        """Write the adapter file. It appears whole or not at all.

        Args:
            path: The file. Missing folders are made, and an existing file is replaced.

        Example:
            >>> import pixel_adapt, tempfile
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     pixel_adapt.load("jpeg:30").save(f"{folder}/camera.safetensors")
            ...     pixel_adapt.load(f"{folder}/camera.safetensors")
            <Chain: JPEG quality 30>
        """
        contents = AdapterFile(self.kind, self.method, self.parameters(), self.fitting, self.tensors())
        write_adapter_file(Path(path).expanduser(), contents)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.describe()}>"
