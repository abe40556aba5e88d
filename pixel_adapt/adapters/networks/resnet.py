"""The ResNet generator as a function of its weights, for training and for frames of any size."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pixel_adapt.adapters.networks.resnet_layout import ResnetLayout
from pixel_adapt.adapters.networks.tiling import padded, run_in_tiles, to_tensor

STRIDE = 4
MIN_SIDE = 8
EPSILON = 1e-5
# Values in the widest layer. Up to this a frame runs whole: 2048×1024 does at the paper's width.
WHOLE_FRAME_VALUES = 140_000_000
TILE_VALUES = 25_000_000
SAMPLE_GRID, SAMPLE_SIDE = 3, 256  # the crops that give a larger frame's norm statistics

Statistics = dict[str, tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class Resnet:
    layout: ResnetLayout
    weights: Mapping[str, Tensor]
    statistics: Statistics | None = None
    """If given, norms use these in place of each image's own. The first pass fills them in, pooled over its batch."""

    def __call__(self, images: Tensor) -> Tensor:
        for values in self.encode(images):  # noqa: B007
            pass
        for name in ("up0", "up1"):
            if self.layout.antialias:
                values = self._convolve(name, F.interpolate(values, scale_factor=2, mode="bilinear"), padding=1)
            else:
                values = F.conv_transpose2d(values, *self._of(name), stride=2, padding=1, output_padding=1)
            values = self._norm(name, values).relu_()
        values = _mirrored(values, 3)
        result = self._convolve("head", values).tanh()
        return result + self._filtered(images) if self.layout.skip else result

    def _filtered(self, images: Tensor) -> Tensor:
        """The filter is symmetric and sums to 1, so it can neither move nor recolour an image."""
        taps = self.weights["skip_taps"]
        reach, values = len(taps), _mirrored(images, len(taps))
        for axis in (2, 3):
            shifted = [values.narrow(axis, start, images.shape[axis]) for start in range(2 * reach + 1)]
            values = shifted[reach] * (1 - 2 * taps.sum())
            for distance, tap in enumerate(taps, 1):
                values = values + tap * (shifted[reach - distance] + shifted[reach + distance])
        return values

    def encode(self, images: Tensor) -> Iterator[Tensor]:
        """The outputs of the two downsampling convolutions, then of each residual block."""
        values = self._norm("stem", self._convolve("stem", _mirrored(images, 3))).relu_()
        for name in ("down0", "down1"):
            yield (values := self._convolve(name, values, stride=1 if self.layout.antialias else 2, padding=1))
            values = self._norm(name, values).relu()
            values = _halved(values) if self.layout.antialias else values
        for number in range(self.layout.blocks):
            first, second = f"block{number}a", f"block{number}b"
            inner = self._norm(first, self._convolve(first, _mirrored(values, 1))).relu_()
            yield (values := values + self._norm(second, self._convolve(second, _mirrored(inner, 1))))

    def _of(self, name: str) -> tuple[Tensor, Tensor | None]:
        follows_norm = self.layout.norm == "affine" and name != "head"
        return self.weights[f"{name}_weight"], None if follows_norm else self.weights[f"{name}_bias"]

    def _convolve(self, name: str, values: Tensor, stride: int = 1, padding: int = 0) -> Tensor:
        return F.conv2d(values, *self._of(name), stride, padding)

    def _norm(self, name: str, values: Tensor) -> Tensor:
        if self.layout.norm == "none":
            return values
        scale = self.weights.get(f"{name}_scale")
        shift = None if scale is None else self.weights[f"{name}_bias"]
        if self.statistics is None:
            return F.group_norm(values, values.shape[1], scale, shift, EPSILON)
        if name not in self.statistics:
            self.statistics[name] = torch.var_mean(values, (0, 2, 3), unbiased=False)
        variance, mean = self.statistics[name]
        return F.batch_norm(values, mean, variance, scale, shift, eps=EPSILON)


def initial_weights(layout: ResnetLayout, generator: torch.Generator) -> dict[str, Tensor]:
    """N(0, 0.02), as in CycleGAN. Without a norm, signals would die out at that size, so He's is used."""
    weights = {}
    for name, shape in layout.shapes().items():
        size = 0.02
        if layout.norm == "none":
            size = (2 / math.prod(shape[1:])) ** 0.5 * (0.3 if name.endswith("b_weight") else 1)
        if layout.skip and name == "head_weight":
            size *= 0.1
        drawn = size * torch.randn(shape, generator=generator)
        weights[name] = {"weight": drawn, "scale": torch.ones(shape)}.get(name.split("_")[1], torch.zeros(shape))
    return weights


def translate(
    layout: ResnetLayout, weights: Mapping[str, Tensor], image: np.ndarray, device: str, tile: int | None = None
) -> np.ndarray:
    """One image. InstanceNorm's statistics are fixed before any tile runs, so the tile's size does not matter."""
    frame = padded(image, STRIDE, MIN_SIDE)
    network = Resnet(layout, weights, {})
    channels = layout.width * (2 if layout.antialias else 1)
    is_small = frame.size // 3 * channels <= WHOLE_FRAME_VALUES and layout.norm != "none"
    if is_small and tile is None:
        tile = max(frame.shape)
    elif layout.norm != "none":
        network(to_tensor(frame[None] if is_small else _spread_crops(frame), device))
    tile = tile or int((TILE_VALUES / max(channels, 32)) ** 0.5) // STRIDE * STRIDE
    reach = STRIDE * (2 * layout.blocks + 6)

    def run(piece: np.ndarray, top: int, left: int) -> Tensor:
        return network(to_tensor(piece[None], device))[0].add_(1).mul_(127.5)

    adapted = run_in_tiles(run, frame, (tile, tile), reach)
    return np.ascontiguousarray(adapted[: image.shape[0], : image.shape[1]])


def _spread_crops(frame: np.ndarray) -> np.ndarray:
    """From the middle of each cell of a grid."""
    height, width = (min(side, SAMPLE_SIDE) for side in frame.shape[:2])
    middles = (np.arange(SAMPLE_GRID) + 0.5) / SAMPLE_GRID
    tops, lefts = (middles * (frame.shape[0] - height)).astype(int), (middles * (frame.shape[1] - width)).astype(int)
    return np.stack([frame[top : top + height, left : left + width] for top in tops for left in lefts])


def _mirrored(values: Tensor, margin: int) -> Tensor:
    return F.pad(values, [margin] * 4, "reflect")


def _halved(values: Tensor) -> Tensor:
    taps = values.new_tensor([0.25, 0.5, 0.25])
    channels = values.shape[1]
    return F.conv2d(_mirrored(values, 1), taps.outer(taps).expand(channels, 1, 3, 3), stride=2, groups=channels)
