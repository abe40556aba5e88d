"""An adapter as a torchvision v2 transform."""

import os
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.errors import InputError
from pixel_adapt.loaders.adapter import LoaderAdapter


class AdaptImage(v2.Transform):
    """Apply an adapter to each image, with new noise in every call.

    Put it first, before any resize or flip. It takes RGB Pillow images and uint8 tensors of shape ``(..., 3, H, W)``,
    and returns the same type. Masks, boxes and labels pass through; wrap masks in ``tv_tensors.Mask``. The noise
    follows ``torch.manual_seed``.

    Args:
        adapter: An adapter, the path of its file, or a spec such as ``"camera:F"``.
        device: Where a learned generator runs: ``"workers"``, a torch device of the training process, or ``"auto"``,
            which measures and chooses. Other adapters always run where the transform is called.

    Raises:
        InputError: If the adapter cannot be loaded, or when called with an image that is not 8-bit RGB.

    Example:
        >>> transforms = v2.Compose([AdaptImage("blur:1+noise:5"), v2.CenterCrop(16)])
        >>> adapted = transforms(torch.full((3, 32, 32), 128, dtype=torch.uint8))
        >>> tuple(adapted.shape), bool(adapted.float().std() > 2)
        ((3, 16, 16), True)
    """

    _transformed_types = (tv_tensors.Image, Image.Image, lambda item: type(item) is torch.Tensor)

    def __init__(self, adapter: str | os.PathLike[str] | Adapter, device: str = "auto") -> None:
        super().__init__()
        self.adapter = LoaderAdapter(adapter, bgr=False, device=device)

    def transform(self, image: Any, params: dict[str, Any]) -> Any:
        if isinstance(image, Image.Image):
            if image.mode != "RGB":
                raise InputError(
                    f"AdaptImage got a Pillow image of mode {image.mode}. Convert images to RGB, and wrap masks in "
                    "tv_tensors.Mask."
                )
            return Image.fromarray(self._adapt(np.asarray(image)))
        if image.dtype != torch.uint8 or image.shape[-3:-2] != (3,):
            raise InputError(
                f"AdaptImage takes uint8 of shape …×3×H×W, not {image.dtype} of shape {tuple(image.shape)}. "
                "Put it before ToDtype and Normalize."
            )
        frames = image.reshape(-1, *image.shape[-3:]).permute(0, 2, 3, 1).cpu().numpy()
        adapted = torch.from_numpy(np.stack([self._adapt(frame) for frame in frames]))
        adapted = adapted.permute(0, 3, 1, 2).reshape(image.shape).to(image.device)
        return tv_tensors.Image(adapted) if isinstance(image, tv_tensors.Image) else adapted

    _transform = transform  # its name before torchvision 0.21

    def _adapt(self, pixels: np.ndarray) -> np.ndarray:
        # torch's loader seeds this generator for each worker and epoch.
        return self.adapter(pixels, int(torch.randint(2**62, ())))
