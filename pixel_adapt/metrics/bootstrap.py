"""A score on redrawn test sets. Every run redraws a set alike, so the differences between runs are paired."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

RESAMPLES = 200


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

    def curves(self, weights: np.ndarray, merge_ties: bool) -> Iterator[tuple[np.ndarray, np.ndarray] | None]:
        """For each row of weights, recall and precision from the surest detection down; None if it has no object."""
        order = np.argsort(-self.score, kind="stable")
        image, is_true = self.image[order], self.is_true[order]
        is_last = np.diff(self.score[order], append=-np.inf) != 0 if merge_ties else np.ones(len(order), bool)
        for row in weights:
            found, made = np.cumsum(row[image] * is_true)[is_last], np.cumsum(row[image])[is_last]
            total = row @ self.objects
            yield (found[made > 0] / total, found[made > 0] / made[made > 0]) if total else None

    def coco_ap(self, weights: np.ndarray) -> np.ndarray:
        """The mean of the best precision at or beyond each of 101 recalls."""

        def area(recall: np.ndarray, precision: np.ndarray) -> float:
            best = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
            return best[np.searchsorted(recall, np.linspace(0, 1, 101))].mean()

        return np.array([area(*curve) if curve else np.nan for curve in self.curves(weights, False)])

    def cityscapes_ap(self, weights: np.ndarray) -> np.ndarray:
        """Trapezoids under the curve, which starts at precision 1."""

        def area(recall: np.ndarray, precision: np.ndarray) -> float:
            return np.diff(recall, prepend=0) @ (precision + np.append(1, precision)[:-1]) / 2

        return np.array([area(*curve) if curve else np.nan for curve in self.curves(weights, True)])


def mean_percent(rows: list[np.ndarray]) -> np.ndarray:
    """Over classes and thresholds, leaving out those that a draw has no object of."""
    values = np.array(rows)
    return 100 * np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0).clip(1)
