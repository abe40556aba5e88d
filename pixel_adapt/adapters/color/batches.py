"""Colour adapters in torch, for a batch that is already on the training device."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import interpolate

from pixel_adapt.adapters.color.base import ColorAdapter
from pixel_adapt.adapters.color.lut import NODES
from pixel_adapt.adapters.color.thumbnail import SIDE, picked, thumbnail


def apply_to_batch(adapter: ColorAdapter, images: torch.Tensor, seeds: Sequence[int]) -> torch.Tensor:
    """N×3×H×W RGB uint8 in and out. Only thumbnails and tables cross between the device and the CPU."""
    rows, columns = (torch.from_numpy(picked(side)).to(images.device) for side in images.shape[2:])
    small = images[:, :, rows[:, None], columns].permute(0, 2, 3, 1).cpu().numpy()
    luts = [adapter.lut(thumbnail(one), np.random.default_rng(seed)) for one, seed in zip(small, seeds, strict=True)]
    tables = np.stack([lut.table.clip(0, 1) for lut in luts])
    lights = np.stack([np.ones((SIDE, SIDE)) if lut.illumination is None else lut.illumination for lut in luts])
    table, light = (torch.as_tensor(x, dtype=torch.float32, device=images.device) for x in (tables, lights[:, None]))
    gains = interpolate(255 * light.clamp(max=2), images.shape[2:], mode="bilinear")
    return _look_up(table, images.flatten(2)).view(images.shape).mul_(gains).round_().clamp_(0, 255).byte()


def _look_up(tables: torch.Tensor, levels: torch.Tensor) -> torch.Tensor:
    """Tetrahedral, as in `lookup`. grid_sample's trilinear interpolation would tint greys."""
    places = levels * ((NODES - 1) / 255)
    cells = places.floor().clamp_(max=NODES - 2)
    fractions, strides = places - cells, NODES ** torch.arange(3, device=levels.device)
    (most, first), (least, last) = fractions.max(1, keepdim=True), fractions.min(1, keepdim=True)
    middle = fractions.sum(1, keepdim=True) - most - least
    near = (cells * strides[:, None]).sum(1, keepdim=True).long()
    far = near + strides.sum()
    corners = (near, near + strides[first], far - strides[last], far)
    colors = torch.zeros_like(places)
    for corner, weight in zip(corners, (1 - most, most - middle, middle - least, least), strict=True):
        colors.addcmul_(tables.gather(2, corner.expand_as(levels)), weight)
    return colors
