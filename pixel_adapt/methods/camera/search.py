"""The simulated method of moments: find the chain under which the source's measures match the target's."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.optimize import lsq_linear

from pixel_adapt.methods.camera.coding import Coding
from pixel_adapt.methods.camera.moments import MahalanobisMetric
from pixel_adapt.methods.camera.signature import FLAT_BANDS, Measures
from pixel_adapt.methods.camera.simulation import Simulation
from pixel_adapt.methods.camera.unknowns import UNKNOWNS, Guess, Knowns, moved

STARTS = {
    "blur": (0.5, 1.2, 2.5, 6),
    "noise": (1.5, 5, 14, 40),
    "jpeg2000": (0.04, 0.2, 0.6, 1, 2, 6),
    "jpeg": (15, 35, 70),
}
# Factors on a first estimate that are worth trying. A codec hides weak noise, so the slope there points nowhere.
RESCAN = {"blur": (0.6, 0.8, 1.25, 3), "noise": (0.5, 2, 3.5, 6), "jpeg": (0.5, 2)}
ROUGH_IMAGES, SLOPE_IMAGES = 5, 10
FEW_IMAGES = 30  # in both sets together
SEVERAL_SCENES = 3  # in each set
DAMPING = 0.7
CONVERGED = 0.7  # a step that gains less χ² than this is the last


class Search:
    def __init__(self, simulation: Simulation, target: Measures, knowns: Knowns) -> None:
        self.simulation, self.target, self.knowns = simulation, target, knowns
        self.has_few_images = len(simulation.source) + len(target.signatures) < FEW_IMAGES
        self.has_single_scenes = min(len(simulation.source), len(target.signatures)) < SEVERAL_SCENES
        self._imagined = np.zeros((0, target.signatures.shape[1]))

    def measures(self, guess: Guess, images: int | None = None, redrawn: bool = False) -> Measures:
        return self.simulation.measures(self.knowns.chain(guess), images, redrawn)

    def metric(self, simulated: Measures) -> MahalanobisMetric:
        return MahalanobisMetric.between(simulated, self.target, self._imagined)

    def uncoded(self) -> "Search":
        """The same search without the codec, and blind to the measure that only the codec can meet."""
        target = replace(self.target, signatures=self.target.signatures[:, : FLAT_BANDS.stop])
        return Search(
            self.simulation.without_wavelets(),
            target,
            replace(self.knowns, coding=Coding(scale=self.knowns.coding.scale)),
        )

    def imagine_scenes(self, guess: Guess) -> None:
        if self.has_few_images:
            self._imagined = self.simulation.imagined_differences(self.knowns.chain(guess), self.has_single_scenes)

    def rough_start(self) -> Guess:
        coding = self.knowns.coding
        if coding.level_is_known or not coding.codec:
            return self.roughly_best({}, _grid("blur", "noise"))
        guess, level = self.uncoded().rough_start(), coding.codec.name
        noises = [{"noise": guess["noise"] + math.log(factor)} for factor in (0.5, 1, 1.7, 3, 5)]
        guess = self.roughly_best(guess, [{**noise, **point} for noise in noises for point in _grid(level)])
        guess = self.roughly_best(guess, [{}, *_grid("blur")])
        return guess

    def roughly_best(self, guess: Guess, changes: Iterable[Guess]) -> Guess:
        """On a few images, with every statistic scaled on its own. Far from the truth, a yardstick misleads."""
        signatures = self.target.signatures
        center, spread = np.median(signatures, axis=0), signatures.std(axis=0) + 0.5

        def distance(option: Guess) -> float:
            return (np.abs(np.median(self.measures(option, ROUGH_IMAGES).signatures, axis=0) - center) / spread).sum()

        options = [moved({**guess, **change}, {}) for change in changes]
        return min(options, key=distance) if len(options) > 1 else options[0]

    def rescan(self, guess: Guess) -> Guess:
        for name in filter(guess.__contains__, RESCAN):
            guess = self.most_promising(guess, [moved(guess, {name: math.log(factor)}) for factor in RESCAN[name]])
        return guess

    def most_promising(self, guess: Guess, options: Sequence[Guess]) -> Guess:
        """The option that looks best on a few images, if it beats the guess on all of them."""
        metric = self.metric(self.measures(guess))
        residuals = metric.residuals(self.measures(guess))
        foreseen = [np.square(residuals + self.change(guess, option, metric)).sum() for option in options]
        if min(foreseen) > residuals @ residuals:
            return guess
        return min(guess, options[int(np.argmin(foreseen))], key=lambda option: self.misfit(option, metric))

    def refine(self, guess: Guess, metric: MahalanobisMetric | None = None, steps: int = 6) -> Guess:
        """Gauss-Newton, with slopes from a few images. Without a fixed yardstick, each step makes its own."""
        for _ in range(steps if guess else 0):
            ruler = metric or self.metric(self.measures(guess))
            before = self.misfit(guess, ruler)
            step, foreseen = best_step(guess, self.slopes(guess, ruler), ruler.residuals(self.measures(guess)))
            if before - foreseen < CONVERGED / 3:
                break
            options = (moved(guess, {name: scale * size for name, size in step.items()}) for scale in (1, 0.4, 0.15))
            guess = next((option for option in options if self.misfit(option, ruler) < before), guess)
            if before - self.misfit(guess, ruler) < CONVERGED:
                break
        return guess

    def slopes(self, guess: Guess, metric: MahalanobisMetric) -> dict[str, np.ndarray]:
        slopes = {}
        for name, value in guess.items():
            probe = UNKNOWNS[name].probe * (
                1 if value + UNKNOWNS[name].probe < math.log(UNKNOWNS[name].highest) else -1
            )
            slopes[name] = self.change(guess, moved(guess, {name: probe}), metric) / probe
        return slopes

    def change(self, guess: Guess, other: Guess, metric: MahalanobisMetric) -> np.ndarray:
        """Of the residuals, as a few images foretell it."""
        before, after = self.measures(guess, SLOPE_IMAGES), self.measures(other, SLOPE_IMAGES)
        return metric.change(before, after, self.measures(guess))

    def misfit(self, guess: Guess, metric: MahalanobisMetric) -> float:
        return float(np.square(metric.residuals(self.measures(guess))).sum() + np.square(_priors(guess)).sum())

    def unexplained(self, guess: Guess) -> float:
        """The mean squared residual, which chance keeps near 1."""
        measures = self.measures(guess)
        return float(np.square(self.metric(measures).residuals(measures)).mean())

    def gain(self, simulated: Measures, rival: Measures) -> float:
        """How much better `simulated` fits than `rival`, in χ² scaled by what it leaves unexplained.

        A yardstick flatters the measures that it was made from, so each side's is tried.
        """
        gains = []
        for metric in (self.metric(simulated), self.metric(rival)):
            ours, theirs = (np.square(metric.residuals(one)) for one in (simulated, rival))
            gains.append((theirs.sum() - ours.sum()) / max(1, ours.mean()))
        return min(gains)


def best_step(
    guess: Guess, slopes: dict[str, np.ndarray], residuals: np.ndarray, free: Sequence[str] | None = None
) -> tuple[dict[str, float], float]:
    """The step in the `free` parameters that a linear model favours, and the misfit that it foresees."""
    names = list(slopes if free is None else free)
    if not names:
        return {}, float(residuals @ residuals)
    unknowns, values = [UNKNOWNS[name] for name in names], np.array([guess[name] for name in names])
    reach = np.array([unknown.max_step for unknown in unknowns])
    low, high = np.log([[unknown.lowest, unknown.highest] for unknown in unknowns]).T - values
    model = np.vstack([np.stack([slopes[name] for name in names], 1), np.diag([1 / u.spread for u in unknowns])])
    misses = np.concatenate([residuals, _priors({name: guess[name] for name in names})])
    damped = np.vstack([model, np.diag(DAMPING / reach)]), -np.pad(misses, (0, len(names)))
    step = lsq_linear(*damped, (np.maximum(low, -reach) - 1e-9, np.minimum(high, reach) + 1e-9), "bvls").x
    return dict(zip(names, step, strict=True)), float(np.square(misses + model @ step).sum())


def _grid(*names: str) -> list[Guess]:
    return [dict(zip(names, point, strict=True)) for point in product(*(np.log(STARTS[name]) for name in names))]


def _priors(guess: Guess) -> np.ndarray:
    return np.array([(value - math.log(UNKNOWNS[name].usual)) / UNKNOWNS[name].spread for name, value in guess.items()])
