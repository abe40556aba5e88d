"""A trained network with its way from an image to a batch, and bounded samples of its input."""

import ctypes
import platform
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median_low
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.errors import InputError
from pixel_adapt.io.sampling import DECODED_PIXELS_PER_IMAGE, SampledImage, read_sample
from pixel_adapt.models.tracing import LayerTracer

LARGE_SIDE = 512


@dataclass(frozen=True)
class Network:
    module: nn.Module
    transform: Callable[[np.ndarray], Tensor]
    """From an RGB uint8 image to C×H×W, as for inference."""
    forward: Callable[[Tensor], Any]
    """Runs the layers that count on N×C×H×W."""

    def run(self, batch: Tensor) -> None:
        weight = next(self.module.parameters())
        # A copy, since a module may work on its input in place.
        self.forward(batch.to(weight.device, weight.dtype if batch.is_floating_point() else batch.dtype, copy=True))

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        modes = {part: part.training for part in self.module.modules()}
        self.module.eval()
        try:
            with torch.no_grad():
                yield
        finally:
            for part, mode in modes.items():
                part.training = mode

    def crops(
        self, images: Sequence[np.ndarray], role: str, adapter: Adapter | None, count: int, side: int, seed: int
    ) -> Tensor:
        """Views × up to `count` × C×H×W. The first view is the image itself, and the second is its adapted twin.

        Crops of one image are neighbours. Only a few frames are held at a time.
        """

        one_at_a_time = threading.Lock()

        def cut(image: np.ndarray, number: int, seed: int) -> list[Tensor]:
            """A transformed frame is several times as large as its pixels, so only one exists at a time."""
            with one_at_a_time:
                whole, rng = self._input(image), np.random.default_rng(seed)
                corners = rng.integers(np.maximum(np.array(whole.shape[1:]) - side, 0) + 1, size=(number, 2))
                crops = [whole[:, top : top + side, left : left + side].clone() for top, left in corners]
                del whole
                _return_free_memory()
                return crops

        def keep(sample: SampledImage) -> list[Tensor]:
            image, at_once, kept = sample.image, -(-sample.image.size // 3 // DECODED_PIXELS_PER_IMAGE), list[Tensor]()
            for drawn in sample.rng.integers(2**63, size=-(-count // len(images) // at_once)).tolist():
                views = [image, adapter(image, drawn)] if adapter else [image]
                kept += map(torch.stack, zip(*(cut(view, at_once, drawn + 1) for view in views), strict=True))
            return kept

        crops = [crop for kept in read_sample(images, role, seed, keep, count) for crop in kept]
        crops = [crops[number * len(crops) // min(count, len(crops))] for number in range(min(count, len(crops)))]
        rows, columns = (torch.arange(median_low(crop.shape[axis] for crop in crops)) for axis in (2, 3))
        # A smaller crop is repeated to fill the common size.
        return torch.stack([crop[:, :, rows % crop.shape[2]][..., columns % crop.shape[3]] for crop in crops], 1)

    def crop_side(self, images: Sequence[np.ndarray], side: int) -> int:
        """`side`, or more if the network looks at its whole input. It then works differently on a small crop."""
        (image,) = read_sample(images, "source", 0, lambda sample: sample.image, 1)
        whole = self._input(image)
        if not torch.equal(whole, self._input(image)):
            raise InputError("`transform` gives two results for one image. Use the one for inference: nothing random.")
        try:
            with (probe := LayerTracer(self.module)).watching():
                self.run(whole[None, :, :side, :side])
        except (RuntimeError, AssertionError, ValueError):  # most ViTs take one size only
            self.run(whole[None])
            return max(whole.shape[1:])
        return max(min(max(whole.shape[1:]), LARGE_SIDE), side) if probe.is_global else side

    def _input(self, image: np.ndarray) -> Tensor:
        try:
            tensor = self.transform(image.copy())
        except TypeError as error:
            raise InputError(
                f"`transform` failed on an RGB uint8 array ({error}). For torchvision, start it with v2.ToImage()."
            ) from error
        if not isinstance(tensor, Tensor) or tensor.ndim != 3:
            found = f"the shape {tuple(tensor.shape)}" if isinstance(tensor, Tensor) else type(tensor).__name__
            raise InputError(f"`transform` must give a tensor of the shape C×H×W, not {found}.")
        return tensor.detach().cpu()


def _return_free_memory() -> None:
    """glibc often cannot fit a tensor into the hole that the last one of its size left, so holes would pile up."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
