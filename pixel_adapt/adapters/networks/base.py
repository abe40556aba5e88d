"""What all generators share. Their weights are NumPy arrays, and torch is imported when one first runs."""

import os
import threading
import time
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.io.adapter_file import checked
from pixel_adapt.runtime import console

if TYPE_CHECKING:
    import torch

SLOW_SECONDS = 2.0  # for one image
LARGE_PIXELS = 6_000_000  # a larger image may take longer in proportion
PROBE_SIDE = 256

Shapes = dict[str, tuple[int, ...]]

# torch spreads one image over all cores, so a second image at the same time would only double the memory.
_one_at_a_time = threading.RLock()


def _unlock() -> None:
    """A loader worker may be forked while another thread is running a generator."""
    global _one_at_a_time
    _one_at_a_time = threading.RLock()


os.register_at_fork(after_in_child=_unlock)


class GeneratorAdapter(Adapter):
    def __init__(self, weights: Mapping[str, np.ndarray], shapes: Shapes) -> None:
        self.weights = {name: checked(weights, name, *shape, limit=1e4) for name, shape in shapes.items()}
        self.device = "cpu"
        self._may_be_slow = True

    @abstractmethod
    def run(self, image: np.ndarray, seed: int) -> np.ndarray:
        """`apply`, without gradients."""

    def apply(self, image: np.ndarray, seed: int) -> np.ndarray:
        import torch

        self.say_if_slow(image.size // 3)
        with _one_at_a_time, torch.no_grad():
            return self.run(image, seed)

    def to(self, device: str) -> "GeneratorAdapter":
        """A copy that runs on a torch device."""
        moved = object.__new__(type(self))
        moved.__dict__ = self.__getstate__() | {"device": device, "_may_be_slow": True}
        return moved

    def say_if_slow(self, pixels: int) -> None:
        """Once, before the wait and not after it."""
        with _one_at_a_time:
            if not self._may_be_slow or pixels < 4 * PROBE_SIDE**2:
                return
            if (seconds := self.seconds_for(pixels)) > SLOW_SECONDS * max(1, pixels / LARGE_PIXELS):
                self._may_be_slow = False
                console.warn(
                    f"This generator needs about {seconds:.0f} s on {self.device} for an image of {pixels / 1e6:.1f} "
                    "megapixels. To train through it, use a GPU, or write one copy with `pixel-adapt apply`. The "
                    "camera and compact methods take milliseconds."
                )

    def seconds_for(self, pixels: int) -> float:
        """As measured on a small image."""
        return pixels * self._seconds_per_pixel

    @cached_property
    def _seconds_per_pixel(self) -> float:
        probe = np.random.default_rng(0).integers(256, size=(PROBE_SIDE, PROBE_SIDE, 3), dtype=np.uint8)
        self.apply(probe[:32], 0)  # the first call loads kernels
        started = time.perf_counter()
        self.apply(probe, 0)
        return (time.perf_counter() - started) / PROBE_SIDE**2

    @cached_property
    def torch_weights(self) -> "dict[str, torch.Tensor]":
        import torch

        return {name: torch.tensor(value, device=self.device) for name, value in self.weights.items()}

    @property
    def weight_count(self) -> int:
        return sum(value.size for value in self.weights.values())

    def tensors(self) -> dict[str, np.ndarray]:
        return self.weights

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("torch_weights", "_seconds_per_pixel")}
