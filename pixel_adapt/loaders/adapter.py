"""An adapter as data loaders need it."""

import multiprocessing
import os
from collections.abc import Callable

import cv2
import numpy as np

from pixel_adapt.adapters.base import Adapter, Window
from pixel_adapt.adapters.loading import load
from pixel_adapt.adapters.networks.base import GeneratorAdapter
from pixel_adapt.io.arrays import check_image
from pixel_adapt.loaders.coded_images import CodedImages
from pixel_adapt.loaders.serving import ServedAdapter
from pixel_adapt.loaders.windows import for_training_crops
from pixel_adapt.runtime.devices import choose_device

TYPICAL_PIXELS = 2048 * 1024
WORKER_SECONDS = 0.5  # for such a frame; a slower generator goes to the training device


def draw_seed() -> int:
    """A training seed from NumPy's global state, which both hosts seed for each worker and rank."""
    return int(np.random.randint(2**63, dtype=np.int64))


def stays_clean(share: float) -> bool:
    """Whether this image skips the adapter. A share of 0 takes no draw, so it leaves a seeded run as it is."""
    return share > 0 and np.random.random() < share


class LoaderAdapter:
    """Applies an adapter to RGB or BGR images, on one thread when inside a loader worker."""

    def __init__(self, spec: str | os.PathLike[str] | Adapter, bgr: bool, device: str = "auto") -> None:
        """`device` serves generators: `workers`, or a torch device of this process. `auto` measures and chooses."""
        self.adapter, self.bgr = load(spec), bgr
        self._served = _served(self.adapter, device) if isinstance(self.adapter, GeneratorAdapter) else None
        self._coded, self._for_crops = CodedImages.of(self.adapter), for_training_crops(self.adapter)

    def __call__(self, image: np.ndarray, seed: int, kept: Window | None = None, path: str | None = None) -> np.ndarray:
        """Pixels outside `kept` may stay as they are. With the image's `path`, a slow codec's work is kept."""
        if multiprocessing.parent_process() is not None:
            cv2.setNumThreads(1)
        rgb = _to_rgb(image) if self.bgr else image
        if self._served:
            adapted = self._served(rgb, seed)
        elif self._coded and path and (decoded := self._coded(check_image(rgb), seed, path)) is not None:
            adapted = decoded
        elif kept:
            adapted = rgb.copy()
            adapted[kept] = self._for_crops(rgb, seed, kept)
        else:
            adapted = self.adapter(rgb, seed)
        return cv2.cvtColor(adapted, cv2.COLOR_RGB2BGR, dst=adapted) if self.bgr else adapted


def _served(generator: GeneratorAdapter, device: str) -> Callable[[np.ndarray, int], np.ndarray] | None:
    if device == "auto" and (choose_device(device) == "cpu" or generator.seconds_for(TYPICAL_PIXELS) < WORKER_SECONDS):
        device = "workers"
    running = generator if device == "workers" else generator.to(choose_device(device))
    # Here, since what a worker says may reach nobody.
    running.say_if_slow(TYPICAL_PIXELS)
    return None if device == "workers" else ServedAdapter(running)


def _to_rgb(bgr: np.ndarray) -> np.ndarray:
    # Detectron2's BGR is a reversed view of RGB, which reverses back for free.
    flipped = bgr[..., ::-1]
    return flipped if flipped.flags.c_contiguous else cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
