"""An adapter as the hosts' data loaders need it."""

import multiprocessing
import os

import cv2
import numpy as np

from pixel_adapt.adapter import Adapter
from pixel_adapt.loading import load


def draw_seed() -> int:
    """A training seed from NumPy's global state, which both hosts seed for each worker and rank."""
    return int(np.random.randint(2**63, dtype=np.int64))


class LoaderAdapter:
    """Applies an adapter to RGB or BGR images, on one thread when inside a loader worker."""

    def __init__(self, spec: str | os.PathLike[str] | Adapter, bgr: bool) -> None:
        self.adapter = load(spec)
        self.bgr = bgr

    def __call__(self, image: np.ndarray, seed: int) -> np.ndarray:
        if multiprocessing.parent_process() is not None:
            cv2.setNumThreads(1)
        if not self.bgr:
            return self.adapter(image, seed)
        return cv2.cvtColor(self.adapter(_to_rgb(image), seed), cv2.COLOR_RGB2BGR)


def _to_rgb(bgr: np.ndarray) -> np.ndarray:
    # Detectron2's BGR is a reversed view of RGB, which reverses back for free.
    flipped = bgr[..., ::-1]
    return flipped if flipped.flags.c_contiguous else cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
