"""An adapter as an Albumentations transform."""

import os
import sys
from typing import Any

import cv2
import numpy as np
from albumentations import ImageOnlyTransform

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.errors import InputError
from pixel_adapt.io.digests import seed_for
from pixel_adapt.loaders.adapter import LoaderAdapter


class AdaptImage(ImageOnlyTransform):
    """Apply an adapter to each image, with new noise in every call.

    Put it first, before any resize or flip. It takes RGB or gray arrays, as uint8 or as float32 from 0 to 1. Masks,
    boxes and keypoints pass through. The noise follows the ``seed`` of ``Compose``.

    Args:
        adapter: An adapter, the path of its file, or a spec such as ``"camera:F"``.
        device: Where a learned generator runs: ``"workers"``, a torch device of the training process, or ``"auto"``,
            which measures and chooses. Other adapters always run where the transform is called.
        p: The probability that an image is adapted.

    Raises:
        InputError: If the adapter cannot be loaded, or when called with another kind of image.

    Example:
        >>> import albumentations as A
        >>> transforms = A.Compose([AdaptImage("blur:1+noise:5"), A.CenterCrop(16, 16)], seed=0)
        >>> result = transforms(image=np.full((32, 32, 3), 128, np.uint8), mask=np.zeros((32, 32), np.uint8))
        >>> result["image"].shape, bool(result["image"].std() > 2), int(result["mask"].max())
        ((16, 16, 3), True, 0)
    """

    def __init__(self, adapter: str | os.PathLike[str] | Adapter, device: str = "auto", p: float = 1.0) -> None:
        super().__init__(p=p)
        self.adapter, self.device = adapter, device
        self._loader_adapter = LoaderAdapter(adapter, bgr=False, device=device)

    def get_params(self) -> dict[str, int]:
        # Forked workers all inherit one state of Albumentations' generator, and again in each epoch.
        worker = "torch.utils.data" in sys.modules and sys.modules["torch.utils.data"].get_worker_info()
        return {"seed": seed_for(int(self.random_generator.integers(2**62)), worker.seed if worker else None)}

    def apply(self, img: np.ndarray, seed: int, **params: Any) -> np.ndarray:
        is_float, is_gray = img.dtype == np.float32, img.ndim == 2 or img.shape[2] == 1
        if is_float and img.max() > 2:  # a resize can overshoot 1 a little
            raise InputError(f"AdaptImage takes float32 from 0 to 1, and got {img.max():g}. Divide the image by 255.")
        levels = np.rint(255 * img.clip(0, 1)).astype(np.uint8) if is_float else img
        adapted = self._loader_adapter(np.dstack([levels] * 3) if is_gray else levels, seed)
        adapted = cv2.cvtColor(adapted, cv2.COLOR_RGB2GRAY).reshape(img.shape) if is_gray else adapted
        return adapted / np.float32(255) if is_float else adapted
