"""A target whose images were taken at several gains, and so differ in their noise."""

import numpy as np

from pixel_adapt.methods.camera.search import SLOPE_IMAGES, Search
from pixel_adapt.methods.camera.signature import FLAT_BANDS
from pixel_adapt.methods.camera.unknowns import Guess, moved
from pixel_adapt.methods.camera.variety import level_quantiles

LOG_FACTORS = np.array([-1.6, -1, -0.5, 0, 0.5, 1, 1.6])
LOWER_BANDS = np.s_[13:17]  # of flat luma. Scenes disturb them more, and a varying codec less.
MIN_IMAGES = 8
WIDER = 1.6  # times the spread that scenes alone cause
MIN_SPREAD = 0.15  # in log σ


def gain_quantiles(search: Search, guess: Guess) -> tuple[float, ...]:
    """Factors on the guessed noise; just 1 unless the target's images differ more than the source's do."""
    sides = search.target.signatures, search.measures(guess).signatures

    def excess(bands: slice) -> float:
        target, simulated = (_spread(side[:, bands].mean(axis=1)) for side in sides)
        return target / (WIDER * simulated + 0.1)

    bands = max(FLAT_BANDS, LOWER_BANDS, key=excess)
    if len(sides[0]) < MIN_IMAGES or excess(bands) < 1:
        return (1,)
    target, simulated = (side[:, bands] for side in sides)
    trials = [search.measures(moved(guess, {"noise": step}), SLOPE_IMAGES) for step in LOG_FACTORS]
    curve = np.stack([np.median(trial.signatures[:, bands], axis=0) for trial in trials])
    steps = np.linspace(LOG_FACTORS[0], LOG_FACTORS[-1], 65)
    expected = np.stack([np.interp(steps, LOG_FACTORS, band) for band in curve.T], axis=1)
    found, by_chance = (
        steps[np.abs(one[:, None] - expected).sum(axis=2).argmin(axis=1)] for one in (target, simulated)
    )
    if _spread(found) < max(WIDER * _spread(by_chance), MIN_SPREAD):
        return (1,)
    shrunk = np.median(found) + (found - np.median(found)) * np.sqrt(1 - (_spread(by_chance) / _spread(found)) ** 2)
    return level_quantiles(np.exp(shrunk))


def _spread(values: np.ndarray) -> float:
    """Like σ, but blind to a few odd images."""
    return float(np.ptp(np.quantile(values, [0.16, 0.84])) / 2)
