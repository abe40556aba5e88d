"""The compact generator. It works on luma and chroma in 8-bit levels, and has no norm, so tiles cannot show.

    blur → pyramid → in each band, gain × band + level × noise → 8×8 transform → quantiser

A small network looks at the bands and sets each gain and noise level from place to place. It can therefore smooth
flat areas and keep edges, or add grain that depends on brightness, but it cannot move or recolour anything.
"""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pixel_adapt.adapters.jpeg_transforms import BLOCK_DCT
from pixel_adapt.adapters.networks.compact_layout import CELL, LEVELS
from pixel_adapt.adapters.networks.planes import blurred, resized, to_rgb, to_ycc
from pixel_adapt.adapters.networks.tiling import padded, run_in_tiles
from pixel_adapt.adapters.stages.kernels.noise import normal_field
from pixel_adapt.io.digests import seed_for

STRIDE = 16
REACH = 64
MAX_BLUR = 5.0
TILE = (512, 1024)
LOG_SCALE = 5  # on the logarithms among the weights, so that one learning rate suits them and the convolutions

Weights = Mapping[str, Tensor]
Noise = Callable[[str, int, Tensor], Tensor]
"""From a name, a level of the pyramid and a tensor, to standard normal values of that tensor's shape."""


def generate(weights: Weights, gray: Tensor, color: Tensor, noise: Noise) -> tuple[Tensor, Tensor]:
    """Luma and chroma in and out, with sides that are multiples of STRIDE."""
    sigma = (LOG_SCALE * weights["blur"]).exp().clamp(0.01, MAX_BLUR)
    half = resized(color, 0.5)
    luma = _pyramid(blurred(gray, sigma), LEVELS)
    chroma = [color - resized(half, 2), *_pyramid(blurred(half, sigma / 2), LEVELS - 1)]
    controls = _controls(weights, luma, chroma)
    gains, levels = 2 * controls[:, : 2 * LEVELS].sigmoid(), controls[:, 2 * LEVELS : 4 * LEVELS].clamp(max=5).exp()

    def shaped(bands: list[Tensor], name: str, level: int) -> Tensor:
        at = level + (LEVELS if name == "chroma" else 0)
        gain, strength = (resized(values[:, at : at + 1], CELL / 2**level) for values in (gains, levels))
        return (bands[level] * gain).addcmul_(strength, noise(name, level, bands[level]))

    new_luma, new_chroma = luma[-1], chroma[-1]
    for level in reversed(range(LEVELS)):
        new_luma = shaped(luma, "luma", level).add_(resized(new_luma, 2))
        new_chroma = resized(new_chroma, 2) + shaped(chroma, "chroma", level) if level else new_chroma
    new_luma = new_luma + F.pixel_shuffle(controls[:, 4 * LEVELS :], CELL)
    steps = (LOG_SCALE * weights["steps"]).exp().clamp(0.01, 1000)
    new_chroma = shaped(chroma, "chroma", 0).add_(resized(_quantized(new_chroma, steps[1]), 2))
    return _quantized(new_luma, steps[0]), new_chroma


def translate(weights: Weights, image: np.ndarray, seed: int, device: str, tile: tuple[int, int] = TILE) -> np.ndarray:
    def run(piece: np.ndarray, top: int, left: int) -> Tensor:
        def noise(name: str, level: int, like: Tensor) -> Tensor:
            field = normal_field(seed_for(seed, name, level), top >> level, left >> level, *like.shape[1:])
            return torch.from_numpy(field).to(device)

        return to_rgb(*generate(weights, *to_ycc(piece[None], device), noise))

    adapted = run_in_tiles(run, padded(image, STRIDE, 2 * STRIDE), tile, REACH)
    return np.ascontiguousarray(adapted[: image.shape[0], : image.shape[1]])


def _controls(weights: Weights, luma: list[Tensor], chroma: list[Tensor]) -> Tensor:
    def size(band: Tensor) -> Tensor:
        return resized(band.abs(), luma[0].shape[3] / band.shape[3] / CELL).mean(1, keepdim=True)

    sizes = torch.cat([size(band) for band in (*luma[:-1], *chroma[:-1])], dim=1)
    coarse = resized(torch.cat([luma[-1], chroma[-1]], dim=1), 2) / 64
    finest = F.pixel_unshuffle(luma[0], CELL).div_(8).clamp(-1, 1)
    values = torch.cat([(sizes + 0.2).log(), coarse, finest], dim=1)
    for layer in range(3):
        weight, bias, values = weights[f"weight{layer}"], weights[f"bias{layer}"], values.relu_() if layer else values
        values = F.conv2d(values, weight, bias, padding=weight.shape[2] // 2)
    return values


def _pyramid(plane: Tensor, levels: int) -> list[Tensor]:
    bands = []
    for _ in range(levels):
        coarse = resized(plane, 0.5)
        bands.append(plane - resized(coarse, 2))
        plane = coarse
    return [*bands, plane]


def _quantized(plane: Tensor, steps: Tensor) -> Tensor:
    count, channels, height, width = plane.shape
    blocks = plane.reshape(-1, 8, width // 8, 8).transpose(1, 2).reshape(-1, 64)
    basis = _block_dct(plane.device)
    scaled = blocks @ (basis.T / steps)
    rounded = scaled.round()
    if scaled.requires_grad:
        # Rounding has no slope. That of a smooth dead zone stands in, so that a step can be learned.
        smooth = scaled * torch.sigmoid(10 * (scaled.abs() - 0.5))
        rounded = smooth + (rounded - smooth).detach()
    blocks = rounded @ (basis * steps[:, None])
    return blocks.reshape(-1, width // 8, 8, 8).transpose(1, 2).reshape(count, channels, height, width)


@cache
def _block_dct(device: torch.device) -> Tensor:
    return torch.from_numpy(BLOCK_DCT).to(device)
