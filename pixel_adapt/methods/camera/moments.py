"""The distance between two sets of signatures, in units of how much scenes differ anyway."""

from dataclasses import dataclass

import numpy as np

RIDGE = 0.02  # share of each variance added to the diagonal
PRIOR_VARIANCE = 0.02  # counts as one image, and keeps a set of one or two from looking exact
MODEL_ERROR = 0.05  # in log power: no real chain, or other library, equals our operators more closely
ROBUSTNESS = 0.3  # an image at the median distance weighs ROBUSTNESS / (ROBUSTNESS + 1) of a central one
REWEIGHTINGS = 10


@dataclass(frozen=True)
class Yardstick:
    """A robust Mahalanobis distance to the target. Odd images, such as a defocused one, weigh little."""

    source_weights: np.ndarray
    target_mean: np.ndarray
    whitening: np.ndarray

    @classmethod
    def between(cls, simulated: np.ndarray, target: np.ndarray) -> "Yardstick":
        """From one signature per image, with the scene-to-scene covariance pooled over both sets."""
        split = len(simulated)
        signatures = np.concatenate([simulated, target])
        weights = np.ones(len(signatures))
        for _ in range(REWEIGHTINGS):
            groups = zip(np.split(signatures, [split]), np.split(weights, [split]), strict=True)
            deviations = np.concatenate([group - np.average(group, 0, weight) for group, weight in groups])
            covariance = (deviations.T * weights) @ deviations / weights.sum()
            covariance += np.diag(RIDGE * covariance.diagonal() + MODEL_ERROR**2 + PRIOR_VARIANCE / len(signatures))
            whitening = np.linalg.inv(np.linalg.cholesky(covariance))
            distances = ((deviations @ whitening.T) ** 2).sum(axis=1) + 1e-9
            weights = 1 / (ROBUSTNESS + distances / np.median(distances))
        # A covariance from few images misses directions in which scenes differ, and so overstates every distance.
        overstated = 1 + (signatures.shape[1] / len(signatures)) ** 2
        return cls(
            source_weights=weights[:split] / weights[:split].sum(),
            target_mean=np.average(target, 0, weights[split:]),
            whitening=whitening * np.sqrt(split * len(target) / len(signatures) / min(overstated, 10)),
        )

    def residuals(self, simulated: np.ndarray) -> np.ndarray:
        """Roughly standard normal when the simulation is right, so that their squares sum to a χ²."""
        return self.whitening @ (self.source_weights @ simulated - self.target_mean)

    def misfit(self, simulated: np.ndarray) -> float:
        return float((self.residuals(simulated) ** 2).sum())
