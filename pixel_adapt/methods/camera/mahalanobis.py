"""The distance between two sets' statistics, in units of how much scenes differ anyway."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from pixel_adapt.methods.camera.statistics.measures import Group, Measures

RIDGE = 0.02  # share of each variance that is added to the diagonal
PRIOR_SCENES = 8  # times the model error's variance counts as one scene, so that a set of one or two is not exact
ROBUSTNESS = 0.3  # a scene at the median distance weighs ROBUSTNESS / (ROBUSTNESS + 1) of a central one
REWEIGHTINGS = 6
# Multiples of a group's model error that it may turn out to have, and what each costs in χ²
MODEL_ERRORS = np.array([0, 0.5, 1, 2, 4, 8, 16])
SURPRISES = 2 * (MODEL_ERRORS > 0)


@dataclass(frozen=True)
class _GroupMetric:
    seen: np.ndarray
    """Which statistics both sets show."""
    source_weights: np.ndarray
    target_mean: np.ndarray
    whitening: np.ndarray
    deviations: np.ndarray
    """Of each scene from its set's mean, whitened as if the metric had been made without that scene."""
    scene_weights: np.ndarray
    counts: tuple[int, int]
    offsets: np.ndarray
    """Whitened differences between kinds of scenes, which no number of images averages out."""
    precisions: np.ndarray
    """Residuals×MODEL_ERRORS: the factor on each squared residual, if the model errs by that much more."""

    @classmethod
    def between(cls, simulated: Group, target: Group, imagined: np.ndarray, systematic: float) -> "_GroupMetric":
        seen = np.isfinite(simulated.rows).all(axis=0) & np.isfinite(target.rows).all(axis=0)
        sides, imagined = [simulated.rows[:, seen], target.rows[:, seen]], np.nan_to_num(imagined[:, seen])
        weights: list[np.ndarray] = [np.ones(len(side)) for side in sides]
        count = sum(map(len, sides))
        floor = target.model_error**2 * (1 + PRIOR_SCENES / count)
        for remaining in reversed(range(REWEIGHTINGS if target.is_robust else 1)):
            means = [np.average(side, 0, weight) for side, weight in zip(sides, weights, strict=True)]
            deviations = np.concatenate([side - mean for side, mean in zip(sides, means, strict=True)])
            shares = np.concatenate(weights) / np.concatenate(weights).sum() * count / max(count - 2, 1)
            rows = np.concatenate([deviations, imagined])
            shares = np.append(shares, np.full(len(imagined), 1 / (len(imagined) + count)))
            covariance = (rows.T * shares) @ rows
            covariance += np.diag(RIDGE * covariance.diagonal() + floor)
            distances = (rows * np.linalg.solve(covariance, rows.T).T).sum(axis=1)
            if remaining:
                own = distances[:count] + 1e-9
                weights = np.split(1 / (ROBUSTNESS + own / np.median(own)), [len(sides[0])])
        of_means = sum(1 / len(side) for side in sides)
        further = np.broadcast_to(simulated.variance + target.variance, seen.shape)[seen]
        offsets = systematic**0.5 * imagined if len(imagined) else np.zeros((1, seen.sum()))
        of_kinds = offsets.T @ offsets / len(offsets)
        variances, axes = np.linalg.eigh(of_means * covariance + of_kinds + np.diag(further))
        whitening = (axes / np.sqrt(variances)).T
        precisions = 1 / (1 + np.square(MODEL_ERRORS * target.model_error) / variances[:, None])
        left_out = (rows / (1 - shares * distances).clip(0.3)[:, None]) @ whitening.T
        counts = len(sides[0]), len(sides[1])
        # A set of one scene has no deviation to offer.
        has_deviation = np.repeat([counts[0] > 1, counts[1] > 1, True], [*counts, len(imagined)]) | (len(rows) == 2)
        scenes = left_out[has_deviation], shares[has_deviation]
        return cls(seen, weights[0], means[1], whitening, *scenes, counts, offsets @ whitening.T, precisions)

    def resampled(self, draws: int, rng: np.random.Generator) -> np.ndarray:
        """Differences between the weighted means of two sets that are both drawn from all scenes."""
        means = []
        for count in self.counts:
            weights = rng.multinomial(count, np.full(len(self.deviations), 1 / len(self.deviations)), draws)
            weights = weights * self.scene_weights
            means.append(weights @ self.deviations / weights.sum(axis=1, keepdims=True))
        return means[0] - means[1] + rng.choice(self.offsets, draws) * rng.choice([-1, 1], (draws, 1))

    def mean(self, simulated: Group) -> np.ndarray:
        return np.average(simulated.rows[:, self.seen], 0, self.source_weights[: len(simulated.rows)])


class MahalanobisMetric:
    """Residuals are about standard normal when the simulation is right.

    Each group's loss is that of Student's t. A group that no chain can match, as when the scenes differ in kind,
    therefore counts as if its errors were as large as they turn out to be. The loss is also summed over sizes of an
    error that is equal in all the group's statistics. Without that, a camera that the stages only approximate would be
    fitted by the fine details in which scenes agree, at the cost of its overall strength.
    """

    def __init__(
        self, simulated: Measures, target: Measures, imagined: dict[str, np.ndarray], systematic: float
    ) -> None:
        """`imagined` holds further differences between scenes, which the sets themselves do not show.

        `systematic` is the share of their variance by which the two sets differ as a whole.
        """
        self._groups = {
            name: _GroupMetric.between(simulated[name], group, imagined.get(name, group.rows[:0]), systematic)
            for name, group in target.items()
        }
        sizes = np.array([group.seen.sum() for group in self._groups.values()])
        self._members = np.eye(len(sizes)).repeat(sizes, axis=0)
        self._tails = np.array([[group.tail] for group in target.values()])
        self.size, self._degrees = len(self._members), self._tails + sizes[:, None]
        precisions = np.vstack([group.precisions for group in self._groups.values()])
        self._precisions = self._members[:, :, None] * precisions[:, None]
        costs = SURPRISES - self._members.T @ np.log(precisions)
        self._costs = costs + 2 * np.log(np.exp(-costs / 2).sum(axis=1, keepdims=True))

    def residuals(self, simulated: Measures) -> np.ndarray:
        parts = (
            g.whitening @ np.nan_to_num(g.mean(simulated[name]) - g.target_mean) for name, g in self._groups.items()
        )
        return np.concatenate(list(parts))

    def change(self, before: Measures, after: Measures) -> np.ndarray:
        """Of the residuals. Both may be of the first few images alone."""
        parts = (g.whitening @ np.nan_to_num(g.mean(after[n]) - g.mean(before[n])) for n, g in self._groups.items())
        return np.concatenate(list(parts))

    def loss(self, residuals: np.ndarray) -> np.ndarray:
        """Over the last axis. Differences are in units of χ²."""
        losses = self._losses(residuals)[1]
        least = losses.min(axis=-1)
        return (least - 2 * np.log(np.exp((least[..., None] - losses) / 2).sum(axis=-1))).sum(axis=-1)

    def weights(self, residuals: np.ndarray) -> np.ndarray:
        """Factors on the residuals under which least squares has the loss's slope."""
        squares, losses = self._losses(residuals)
        slopes = softmax(-losses / 2, axis=-1) * self._degrees / (self._tails + squares)
        return np.tensordot(self._precisions, slopes, 2) ** 0.5

    def _losses(self, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each group and size of its model error: the sum of squares, and the loss."""
        squares = np.tensordot(np.square(residuals), self._precisions, 1)
        return squares, self._degrees * np.log1p(squares / self._tails) + self._costs

    def resampled_scenes(self, draws: int, rng: np.random.Generator) -> np.ndarray:
        """Draws×residuals that two sets of scenes from one camera would give."""
        return np.hstack([group.resampled(draws, rng) for group in self._groups.values()])

    def resampled_noise(self, pairs: Sequence[Sequence[Measures]], draws: int, rng: np.random.Generator) -> np.ndarray:
        """Draws×changes of two chains' difference that other noise would give, from two simulations of both."""
        parts = []
        for name, group in self._groups.items():
            shares = group.source_weights / group.source_weights.sum()
            first, second = (ours[name].rows - theirs[name].rows for ours, theirs in pairs)
            changes = np.nan_to_num((first - second)[:, group.seen]) * shares[:, None]
            # A wild bootstrap. Two draws differ by √2 times as much as one differs from their mean.
            parts.append(rng.standard_normal((draws, len(shares))) @ changes @ group.whitening.T / 2**0.5)
        return np.hstack(parts)
