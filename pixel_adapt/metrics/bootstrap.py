"""A score on redrawn test sets. Every run redraws a set alike, so the differences between runs are paired."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

RESAMPLES = 200
RECALLS = np.linspace(0, 1, 101)
BLOCK_VALUES = 15_000  # larger blocks leave the processor's cache


def image_weights(images: int) -> np.ndarray:
    """RESAMPLES×images: how often each image is drawn. RandomState's stream is the same in every NumPy."""
    return np.random.RandomState(0).multinomial(images, np.full(images, 1 / images), RESAMPLES)


def stored(scores: np.ndarray) -> list[float]:
    """For a run record. A draw with nothing to score counts as 0, for every run alike."""
    return np.nan_to_num(scores).round(3).tolist()


@dataclass(frozen=True)
class Detections:
    """Those of one class at one overlap threshold, without the ignored ones."""

    image: np.ndarray
    score: np.ndarray
    is_true: np.ndarray
    objects: np.ndarray
    """How many there are to find in each image."""

    def curves(self, weights: np.ndarray, merge_ties: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Recall and precision from the surest detection down, for a block of rows of weights at a time.

        Precision is NaN until a detection is drawn, and recall is NaN in a row with no object.
        """
        order = np.argsort(-self.score, kind="stable")
        image, is_true = self.image[order], self.is_true[order]
        # Without merging, only a true detection can raise recall or precision.
        points = np.flatnonzero(np.diff(self.score[order], append=-np.inf) if merge_ties else is_true)
        step = max(1, BLOCK_VALUES // max(1, len(order)))
        for start in range(0, len(weights), step):
            block = weights[start : start + step]
            drawn = block.take(image, axis=1)
            found, made = (counts.cumsum(axis=1).take(points, axis=1) for counts in (drawn * is_true, drawn))
            with np.errstate(invalid="ignore"):
                curve = found / (block @ self.objects)[:, None], found / made
            yield curve

    def coco_ap(self, weights: np.ndarray) -> np.ndarray:
        """The mean of the best precision at or beyond each of 101 recalls."""

        def areas(recall: np.ndarray, precision: np.ndarray) -> np.ndarray:
            best = np.fmax.accumulate(np.pad(precision, [(0, 0), (0, 1)])[:, ::-1], axis=1)[:, ::-1]
            return np.take_along_axis(best, np.array([row.searchsorted(RECALLS) for row in recall]), 1).mean(axis=1)

        return self._where_objects([areas(*curve) for curve in self.curves(weights, False)], weights)

    def cityscapes_ap(self, weights: np.ndarray) -> np.ndarray:
        """Trapezoids under the curve, which starts at precision 1."""

        def areas(recall: np.ndarray, precision: np.ndarray) -> np.ndarray:
            heights = np.nan_to_num(np.pad(precision, [(0, 0), (1, 0)], constant_values=1), nan=1)
            return np.sum(np.diff(recall, prepend=0) * (heights[:, 1:] + heights[:, :-1]), axis=1) / 2

        return self._where_objects([areas(*curve) for curve in self.curves(weights, True)], weights)

    def _where_objects(self, blocks: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
        return np.where(weights @ self.objects > 0, np.concatenate(blocks), np.nan)


def mean_percent(rows: list[np.ndarray]) -> np.ndarray:
    """Over classes and thresholds, leaving out those that a draw has no object of."""
    values = np.array(rows)
    return 100 * np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0).clip(1)
