"""An adapter as an Albumentations transform."""

import os
import sys
from typing import Any

import numpy as np
from albumentations import ImageOnlyTransform

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.io.digests import seed_for
from pixel_adapt.loaders.adapter import LoaderAdapter


class AdaptImage(ImageOnlyTransform):
    """Adapts RGB uint8 images. Put it first. Masks, boxes and points pass through untouched."""

    def __init__(self, adapter: str | os.PathLike[str] | Adapter, device: str = "auto", p: float = 1.0) -> None:
        super().__init__(p=p)
        self.adapter, self.device = adapter, device
        self._loader_adapter = LoaderAdapter(adapter, bgr=False, device=device)

    def get_params(self) -> dict[str, int]:
        # Forked workers all inherit one state of Albumentations' generator, and again in each epoch.
        worker = "torch.utils.data" in sys.modules and sys.modules["torch.utils.data"].get_worker_info()
        return {"seed": seed_for(int(self.random_generator.integers(2**62)), worker.seed if worker else None)}

    def apply(self, img: np.ndarray, seed: int, **params: Any) -> np.ndarray:
        return self._loader_adapter(img, seed)
