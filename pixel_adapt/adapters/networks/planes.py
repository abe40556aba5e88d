"""Linear operations on N×C×H×W planes. OpenCV does them several times faster, where no gradient or device is needed."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pixel_adapt.adapters.jpeg_transforms import RGB_TO_YCC

BLUR_REACH = 12
BLOCK = 8
_RED, _GREEN, _BLUE = RGB_TO_YCC[0].tolist()


def resized(planes: Tensor, factor: float) -> Tensor:
    """Bilinear upwards, and means downwards, by a power of two."""
    if factor == 1:
        return planes
    if not _suits_opencv(planes):
        return (
            F.interpolate(planes, scale_factor=factor, mode="bilinear")
            if factor > 1
            else F.avg_pool2d(planes, int(1 / factor))
        )
    height, width = (int(side * factor) for side in planes.shape[2:])
    how = cv2.INTER_LINEAR if factor > 1 else cv2.INTER_AREA
    return _each(planes, height, width, lambda plane, out: cv2.resize(plane, (width, height), out, interpolation=how))


def blurred(planes: Tensor, sigma: Tensor) -> Tensor:
    taps = (-0.5 * (torch.arange(-BLUR_REACH, BLUR_REACH + 1, device=planes.device) / sigma) ** 2).clamp(min=-30).exp()
    taps = taps / taps.sum()
    if _suits_opencv(planes):
        kernel = taps[taps > 1e-6].numpy()
        return _each(
            planes, planes.shape[2], planes.shape[3], lambda plane, out: cv2.sepFilter2D(plane, -1, kernel, kernel, out)
        )
    # Products with a banded matrix are much faster than a convolution of one channel.
    band = torch.stack([F.pad(taps, (start, BLOCK - 1 - start)) for start in range(BLOCK)], dim=1)
    planes = F.pad(planes, [BLUR_REACH] * 4, "reflect")
    for _ in range(2):
        planes = (planes.unfold(3, len(band), BLOCK).contiguous() @ band).flatten(3).mT
    return planes.contiguous()


def to_ycc(pixels: np.ndarray, device: str | torch.device) -> tuple[Tensor, Tensor]:
    """From N×H×W×3 uint8 to luma, N×1×H×W, and chroma, N×2×H×W, in levels and centred on 0."""
    red, green, blue = (
        torch.from_numpy(plane).to(device).float().view(len(pixels), 1, *pixels.shape[1:3])
        for plane in cv2.split(pixels.reshape(-1, *pixels.shape[2:]))
    )
    luma = green.mul_(_GREEN).add_(red, alpha=_RED).add_(blue, alpha=_BLUE)
    chroma = torch.cat([blue.sub_(luma).mul_(0.5 / (1 - _BLUE)), red.sub_(luma).mul_(0.5 / (1 - _RED))], dim=1)
    return luma.sub_(128), chroma


def to_rgb(luma: Tensor, chroma: Tensor) -> Tensor:
    """The first image, as 3×H×W levels that are not yet rounded."""
    rgb, gray = luma.new_empty(3, *luma.shape[2:]), luma[0, 0] + 128
    for plane, (_, blue, red) in zip(rgb, np.linalg.inv(RGB_TO_YCC).round(4).tolist(), strict=True):
        torch.add(gray, chroma[0, 0 if blue else 1], alpha=blue or red, out=plane)
        if blue and red:
            plane.add_(chroma[0, 1], alpha=red)
    return rgb


def _suits_opencv(planes: Tensor) -> bool:
    return planes.device.type == "cpu" and not torch.is_grad_enabled()


def _each(planes: Tensor, height: int, width: int, fill: Callable[[np.ndarray, np.ndarray], object]) -> Tensor:
    result = planes.new_empty(*planes.shape[:2], height, width)
    for plane, out in zip(planes.flatten(0, 1).numpy(), result.flatten(0, 1).numpy(), strict=True):
        fill(plane, out)
    return result
