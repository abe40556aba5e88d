"""Whether a network reacts to adapted images as it does to the camera's real frames. It needs no label."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.metrics.footage import read_footage
from pixel_adapt.models.layers import LayerCall
from pixel_adapt.models.network import Network
from pixel_adapt.models.tracing import LayerTracer

CROPS, CROP_SIDE = 32, 256
# Both were chosen on Penn-Fudan's tuning images; see docs/results.md.
MAX_OVER_CHANCE, MAX_SHARE = 2.5, 0.15
FEW_SCENES = 8


class Mismatch(NamedTuple):
    """The distance between the mean reactions to adapted images and to real frames."""

    share: float
    """Of the distance between clean images and real frames."""
    over_chance: float
    """Its square, over what the choice of scenes explains."""
    scenes: int

    @property
    def is_alike(self) -> bool:
        return self.over_chance <= MAX_OVER_CHANCE or self.share <= MAX_SHARE

    def describe(self) -> str:
        if not self.is_alike:
            return (
                "Your model reacts differently to adapted images and to the camera's frames: the adapter explains "
                f"{max(1 - self.share, 0):.0%} of the change in its features. Either the adapter misses something, or "
                "the camera shows other kinds of scenes than the source. `pixel-adapt compare` shows both side by side."
            )
        passed = "The check passed: your model gives similar features for adapted images and the camera's frames."
        if self.scenes >= FEW_SCENES:
            return passed
        return f"{passed} The footage has few different views ({self.scenes}), so this check finds only large errors."


def compare_reactions(
    network: Network, source: Sequence[np.ndarray], adapter: Adapter, frames: Sequence[np.ndarray]
) -> Mismatch:
    with network.evaluating():
        side = network.crop_side(source, CROP_SIDE)
        views = [*network.crops(source, "source", adapter, CROPS, side, 0)]
        views += [*network.crops(frames, "target", None, CROPS, side, 0)]
        clean, adapted, real = _comparable([_reactions(network, crops) for crops in views])
    scenes = len(set(read_footage(frames, "target", 0, lambda _, scene: scene, CROPS)))

    def distance(ours: Tensor) -> tuple[float, float]:
        """Squared, without the part that chance explains; and that part."""
        own, theirs = (float(one.var(0).sum()) for one in (ours, real))
        # Frames of one view hardly vary, but their view is as much a matter of chance as any source image's.
        chance = own / min(len(ours), len(source)) + (max(own, theirs) if scenes < FEW_SCENES else theirs) / scenes
        return max(float((ours.mean(0) - real.mean(0)).square().sum()) - chance, 0), chance

    (left, chance), (whole, _) = distance(adapted), distance(clean)
    return Mismatch(math.sqrt(left / max(whole, 1e-12)), left / max(chance, 1e-12), scenes)


class _Moments(LayerTracer):
    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__(module)
        self.layers: list[Tensor] = []

    def on_layer(self, number: int, call: LayerCall) -> Tensor:
        output = super().on_layer(number, call)
        rows = call.as_rows(output).float()
        mean = rows.mean(0)
        self.layers.append(torch.stack([mean, (rows - mean).square().mean(0).sqrt()]).cpu())
        return output


def _reactions(network: Network, crops: Tensor) -> list[Tensor]:
    """For each layer, crops × 2 × channels: the mean and the standard deviation of its outputs."""
    found = []
    for crop in crops:
        with (moments := _Moments(network.module)).watching():
            network.run(crop[None])
        found.append(moments.layers)
    return [torch.stack(layer) for layer in zip(*found, strict=False)]


def _comparable(sets: list[list[Tensor]]) -> list[Tensor]:
    """For each set, crops × features. Each channel is in units of its σ in the first set, and layers count alike."""
    features: list[list[Tensor]] = [[] for _ in sets]
    for layer in zip(*sets, strict=False):
        # A layer behind global pooling has one position, and so no σ.
        if (sigma := layer[0][:, 1].mean(0)).any():
            for own, moments in zip(features, layer, strict=True):
                mean, spread = (moments / (sigma + 0.1 * sigma.mean())).unbind(1)
                own.append(torch.cat([mean, (spread + 0.02).log()], 1) / math.sqrt(len(sigma)))
    return [torch.cat(own, 1) for own in features]
