"""The distance between two sets' measures, in units of how much scenes differ anyway."""

from dataclasses import dataclass

import numpy as np

from pixel_adapt.methods.camera.signature import Measures

RIDGE = 0.02  # share of each variance added to the diagonal
PRIOR_VARIANCE = 0.02  # counts as one image, and keeps a set of one or two from looking exact
MODEL_ERROR = 0.05  # in log power: no real chain, or other library, equals our operators more closely
ROBUSTNESS = 0.3  # an image at the median distance weighs ROBUSTNESS / (ROBUSTNESS + 1) of a central one
REWEIGHTINGS = 10
POOLED_WEIGHT = 0.7  # the pooled measures come in related pairs and triples, so each is less than one observation
LARGE_RESIDUAL = 3.0  # beyond this, a pooled one grows only slowly


@dataclass(frozen=True)
class MahalanobisMetric:
    """A robust Mahalanobis distance to the target. Odd images, such as a defocused one, weigh little."""

    source_weights: np.ndarray
    target_mean: np.ndarray
    whitening: np.ndarray
    target_pooled: np.ndarray
    pooled_scales: np.ndarray

    @classmethod
    def between(cls, simulated: Measures, target: Measures, imagined: np.ndarray) -> "MahalanobisMetric":
        """The scene-to-scene covariance is pooled over both sets and over `imagined` differences of signatures."""
        split = len(simulated.signatures)
        signatures = np.concatenate([simulated.signatures, target.signatures])
        weights = np.ones(len(signatures))
        for _ in range(REWEIGHTINGS):
            groups = zip(np.split(signatures, [split]), np.split(weights, [split]), strict=True)
            deviations = np.concatenate([group - np.average(group, 0, weight) for group, weight in groups])
            covariance = (deviations.T * weights) @ deviations / weights.sum()
            covariance += imagined.T @ imagined / (len(imagined) + len(signatures))
            covariance += np.diag(RIDGE * covariance.diagonal() + MODEL_ERROR**2 + PRIOR_VARIANCE / len(signatures))
            whitening = np.linalg.inv(np.linalg.cholesky(covariance))
            distances = ((deviations @ whitening.T) ** 2).sum(axis=1) + 1e-9
            weights = 1 / (ROBUSTNESS + distances / np.median(distances))
        # A covariance from few images misses directions in which scenes differ, and so overstates every distance.
        overstated = 1 + (signatures.shape[1] / (len(signatures) + len(imagined))) ** 2
        pooled_variance = simulated.pooled_variance + target.pooled_variance + MODEL_ERROR**2
        return cls(
            source_weights=weights[:split],
            target_mean=np.average(target.signatures, 0, weights[split:]),
            whitening=whitening * np.sqrt(split * len(target.signatures) / len(signatures) / min(overstated, 10)),
            target_pooled=target.pooled,
            pooled_scales=pooled_variance**-0.5,
        )

    def residuals(self, simulated: Measures) -> np.ndarray:
        """Roughly standard normal when the simulation is right, so that their squares sum to a χ²."""
        pooled = np.nan_to_num((simulated.pooled - self.target_pooled) * self.pooled_scales)
        softened = POOLED_WEIGHT * LARGE_RESIDUAL * np.arcsinh(pooled / LARGE_RESIDUAL)
        return np.concatenate([self.whitening @ (self._mean(simulated) - self.target_mean), softened])

    def change(self, before: Measures, after: Measures, at: Measures) -> np.ndarray:
        """What a difference between two simulations of the first few images would do to the residuals of `at`."""
        pooled = np.nan_to_num((at.pooled - self.target_pooled) * self.pooled_scales)
        slope = POOLED_WEIGHT / np.hypot(1, pooled / LARGE_RESIDUAL)
        moved = np.nan_to_num((after.pooled - before.pooled) * self.pooled_scales)
        return np.concatenate([self.whitening @ (self._mean(after) - self._mean(before)), slope * moved])

    def _mean(self, simulated: Measures) -> np.ndarray:
        return np.average(simulated.signatures, 0, self.source_weights[: len(simulated.signatures)])
