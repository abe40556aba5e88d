"""Validating an adapter during training, without pairs."""

from dataclasses import dataclass

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.io.pictures import side_by_side
from pixel_adapt.io.sampling import SampledImage, read_sample
from pixel_adapt.methods.gan.content_checks import content_damage
from pixel_adapt.methods.task import FitTask
from pixel_adapt.metrics.gap import texture, texture_distance
from pixel_adapt.metrics.texture import TILE

IMAGES, SIDE = 32, 192
PREVIEW_IMAGES, PREVIEW_SIDE = 4, 96
# An adapter is harmful if it widens the gap by more than this factor, and this much besides.
MAX_GAP_FACTOR, MAX_GAP_MARGIN = 1.25, 0.15


@dataclass(frozen=True)
class Validation:
    problem: str | None
    gap: float | None
    picture: np.ndarray


class Validator:
    def __init__(self, task: FitTask, scores_texture: bool) -> None:
        self._source = read_sample(task.source, "source", task.seed, _crop, IMAGES)
        self._target = read_sample(task.target, "target", task.seed, _crop, IMAGES, task.target_region)
        self._target_textures = _textures(self._target) if scores_texture else []
        self.gap_before = self._gap(self._source)

    def __call__(self, adapter: Adapter) -> Validation:
        adapted = [adapter(crop, seed) for seed, crop in enumerate(self._source)]
        problem, gap = content_damage(self._source, adapted), self._gap(adapted)
        if not problem and gap and self.gap_before and gap > MAX_GAP_FACTOR * self.gap_before + MAX_GAP_MARGIN:
            problem = f"looks less like the target than the source does (gap {gap:.2f}, from {self.gap_before:.2f})"
        columns = {"source": self._source, "adapted": adapted, "target": self._target}
        return Validation(
            problem, gap, side_by_side({name: _column(crops) for name, crops in columns.items() if crops})
        )

    def _gap(self, crops: list[np.ndarray]) -> float | None:
        textures = _textures(crops) if self._target_textures else []
        return texture_distance(textures, self._target_textures) if textures else None


def _textures(crops: list[np.ndarray]) -> list[np.ndarray]:
    return [texture([crop]) for crop in crops if min(crop.shape[:2]) >= TILE]


def _crop(drawn: SampledImage) -> np.ndarray | None:
    """On the block grid, and inside the valid region if a few tries find a place."""
    for _ in range(20):
        top, left = drawn.rng.integers((np.array(drawn.image.shape[:2]) - SIDE).clip(0) // 16 + 1) * 16
        window = np.s_[top : top + SIDE, left : left + SIDE]
        if drawn.region is None or drawn.region[window].all():
            return drawn.image[window].copy()
    return None


def _column(crops: list[np.ndarray]) -> np.ndarray:
    """Corners of the first crops, enlarged twice."""
    width = min(PREVIEW_SIDE, *(crop.shape[1] for crop in crops[:PREVIEW_IMAGES]))
    return np.vstack([crop[:PREVIEW_SIDE, :width] for crop in crops[:PREVIEW_IMAGES]]).repeat(2, 0).repeat(2, 1)
