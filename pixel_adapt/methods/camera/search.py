"""The simulated method of moments: find the blur and noise under which the source's signatures match the target's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from pixel_adapt.distortions.chain import Chain
from pixel_adapt.distortions.codecs import Jpeg
from pixel_adapt.distortions.optics import Blur
from pixel_adapt.distortions.sensor import Noise
from pixel_adapt.distortions.stage import Stage
from pixel_adapt.files.digests import seed_for
from pixel_adapt.methods.camera.crops import Crops
from pixel_adapt.methods.camera.moments import Yardstick
from pixel_adapt.methods.camera.spectra import signature
from pixel_adapt.parallel import map_in_threads


@dataclass(frozen=True)
class Unknown:
    """A stage whose level is searched for, on a log scale."""

    stage: type[Stage]
    starts: tuple[float, ...]
    rescan: tuple[float, ...]
    """Factors on a first estimate that are worth trying."""
    lowest: float
    highest: float


# In the order of the imaging chain. Below `lowest`, a stage changes next to nothing.
UNKNOWNS = (
    Unknown(Blur, starts=(0.5, 1, 2, 4, 8), rescan=(0.6, 0.8, 1.25), lowest=0.3, highest=16),
    Unknown(Noise, starts=(1.5, 4, 9, 20, 50), rescan=(0.5, 2, 3.5, 6), lowest=0.5, highest=120),
)
ROUGH_IMAGES = 16
MAX_STEPS = 6
LOG_PROBE = 0.1  # finite differences must span the steps of 8-bit kernels and quantisers
MAX_LOG_STEP = 0.7
LOG_TOLERANCE = 0.02

Levels = tuple[float, ...]
"""One level for each of UNKNOWNS; 0 leaves the stage out."""


class Search:
    """Simulates the source under candidate levels and one JPEG quality, always with the same random numbers."""

    def __init__(
        self, source: list[Crops], target: np.ndarray, quality: int | None, seed: int, on_trial: Callable[[], None]
    ) -> None:
        self.source, self.target, self.quality = source, target, quality
        self._seed, self._on_trial = seed, on_trial
        self._trials: dict[tuple[Levels, bool], np.ndarray] = {}

    def chain(self, levels: Sequence[float]) -> Chain:
        stages = [unknown.stage(level) for unknown, level in zip(UNKNOWNS, levels, strict=True) if level]
        return Chain(stages + ([Jpeg(self.quality)] if self.quality else []))

    def signatures(self, levels: Levels, redrawn: bool = False) -> np.ndarray:
        """`redrawn` gives other noise than the search saw, whose best point also profits from its luck."""
        if (levels, redrawn) not in self._trials:
            self._trials[levels, redrawn] = self._simulate(levels, self.source, self._seed + redrawn)
        return self._trials[levels, redrawn]

    def yardstick(self, levels: Levels) -> Yardstick:
        return Yardstick.between(self.signatures(levels), self.target)

    def rough_start(self) -> Levels:
        """The best point of a coarse grid, on a few crops and with every statistic scaled on its own."""
        few = [crops[:1] for crops in self.source[:ROUGH_IMAGES]]
        centre, spread = np.median(self.target, axis=0), self.target.std(axis=0) + 0.5
        return min(
            product(*(unknown.starts for unknown in UNKNOWNS)),
            key=lambda levels: (
                np.abs(np.median(self._simulate(levels, few, self._seed), axis=0) - centre) / spread
            ).sum(),
        )

    def rescan(self, levels: Levels) -> Levels:
        """Try other values for each level in turn. A codec hides weak noise, so the slope there points nowhere."""
        for index, unknown in enumerate(UNKNOWNS):
            yardstick = self.yardstick(levels)
            scaled = np.clip(levels[index] * np.array(unknown.rescan), unknown.lowest, unknown.highest)
            options = [levels, *((*levels[:index], float(level), *levels[index + 1 :]) for level in scaled)]
            levels = options[np.argmin([yardstick.misfit(self.signatures(option)) for option in options])]
        return levels

    def refine(self, levels: Levels, yardstick: Yardstick | None = None) -> Levels:
        """Gauss-Newton on the non-zero levels. Without a fixed yardstick, each step makes its own."""
        free = np.flatnonzero(levels)
        for _ in range(MAX_STEPS if len(free) else 0):
            ruler = yardstick or self.yardstick(levels)
            residuals = ruler.residuals(self.signatures(levels))
            probes = [_moved(levels, LOG_PROBE * direction) for direction in np.eye(len(levels))[free]]
            slopes = np.stack([ruler.residuals(self.signatures(probe)) - residuals for probe in probes], 1) / LOG_PROBE
            step = np.zeros(len(levels))
            step[free] = np.linalg.solve(slopes.T @ slopes + 0.1 * np.eye(len(free)), -slopes.T @ residuals)
            candidates = (_moved(levels, step.clip(-MAX_LOG_STEP, MAX_LOG_STEP) * scale) for scale in (1, 0.4))
            better = next((c for c in candidates if ruler.misfit(self.signatures(c)) < residuals @ residuals), levels)
            levels, previous = better, levels
            if np.allclose(levels, previous, rtol=LOG_TOLERANCE):
                break
        return levels

    def _simulate(self, levels: Levels, sample: list[Crops], seed: int) -> np.ndarray:
        chain = self.chain(levels)

        def simulate(image: int) -> np.ndarray:
            return signature([chain.apply(crop, seed_for(seed, image, n)) for n, crop in enumerate(sample[image])])

        signatures = np.stack(list(map_in_threads(simulate, range(len(sample)))))
        self._on_trial()
        return signatures


def _moved(levels: Levels, log_step: np.ndarray) -> Levels:
    return tuple(
        float(np.clip(level * np.exp(step), unknown.lowest, unknown.highest)) if level else 0.0
        for unknown, level, step in zip(UNKNOWNS, levels, log_step, strict=True)
    )
