"""The simulated method of moments: find the chain under which the source's statistics match the target's."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import lsq_linear

from pixel_adapt.methods.camera.mahalanobis import MahalanobisMetric
from pixel_adapt.methods.camera.simulation import Simulation
from pixel_adapt.methods.camera.space import Point, Space, flat
from pixel_adapt.methods.camera.statistics.measures import Measures

MAX_STEP = 4  # times a parameter's finite difference
DAMPING = 0.7
CONVERGED = 1.5  # a step that gains less χ² than this is the last


class Search:
    """Losses, slopes and Gauss-Newton steps. `selection` decides which terms a point has."""

    def __init__(self, simulation: Simulation, space: Space, other_kind: float = 0) -> None:
        """`other_kind` runs from 0 for sets that show the same kind of scenes, to 1 for unrelated ones."""
        self.simulation, self.space, self._other_kind = simulation, space, other_kind
        self._imagined: dict[str, np.ndarray] = {}

    def measures(self, point: Point, quick: bool = False, draw: int = 0) -> Measures:
        return self.simulation.measures(self.space.stages(point), quick, draw)

    def metric(self, point: Point) -> MahalanobisMetric:
        return MahalanobisMetric(self.measures(point), self.simulation.target, self._imagined, self._other_kind)

    def imagine_scenes(self, point: Point) -> None:
        if self.simulation.has_few_scenes or self._other_kind:
            self._imagined = self.simulation.imagined_scenes(self.space.stages(point))

    def loss(self, point: Point, metric: MahalanobisMetric, draw: int = 0) -> float:
        residuals = metric.residuals(self.measures(point, draw=draw))
        return float(metric.loss(residuals) + np.square(self.space.priors(point)[0]).sum())

    def misfit(self, point: Point) -> float:
        """The mean squared residual, which chance keeps near 1."""
        return float(np.square(self.metric(point).residuals(self.measures(point))).mean())

    def rough_distance(self, point: Point) -> float:
        """On the first group, with every statistic scaled on its own. Far from the truth, a covariance misleads."""
        ours, theirs = (next(iter(one.values())).rows for one in (self.measures(point, True), self.simulation.target))
        return float((np.abs(np.median(ours, axis=0) - np.median(theirs, axis=0)) / (theirs.std(axis=0) + 0.5)).sum())

    def refine(self, point: Point, steps: int = 6) -> Point:
        for _ in range(steps if len(flat(point)) else 0):
            metric = self.metric(point)
            point, gain = self.step(point, self.slopes(point, metric), metric)
            if gain < CONVERGED:
                break
        return point

    def step(self, point: Point, slopes: np.ndarray, metric: MahalanobisMetric) -> tuple[Point, float]:
        """A better point and its gain, or else this point."""
        before = self.loss(point, metric)
        step, foreseen = self.linear_step(point, slopes, metric, metric.residuals(self.measures(point)))
        for scale in (1, 0.4) if before - foreseen > CONVERGED / 3 else ():
            if (loss := self.loss(moved := self.space.moved(point, scale * step), metric)) < before:
                return moved, before - loss
        return point, 0

    def slopes(self, point: Point, metric: MahalanobisMetric) -> np.ndarray:
        """Residuals×parameters, from finite differences on a few images."""
        steps = np.array([parameter.step for parameter in self.space.parameters(point)])
        steps = np.where(flat(point) + steps <= self.space.limits(point)[1], steps, -steps)
        columns = [self.change(point, self.space.moved(point, row), metric) for row in np.diag(steps)]
        return np.reshape(columns, (len(steps), metric.size)).T / steps

    def change(self, point: Point, other: Point, metric: MahalanobisMetric) -> np.ndarray:
        """Of the residuals, as a few images foretell it."""
        return metric.change(self.measures(point, quick=True), self.measures(other, quick=True))

    def linear_step(
        self,
        point: Point,
        slopes: np.ndarray,
        metric: MahalanobisMetric,
        residuals: np.ndarray,
        changes: Sequence[np.ndarray] = (),
    ) -> tuple[np.ndarray, float]:
        """The step that a linear model favours, and the loss that it foresees.

        `changes` are added to the residuals, each with a factor that is also free, but near 1.
        """
        reach = np.array([MAX_STEP * one.step for one in self.space.parameters(point)] + [1.0] * len(changes))
        priors, precisions = (np.pad(part, (0, len(changes))) for part in self.space.priors(point))
        model, residuals = np.column_stack([slopes, *changes]), residuals + sum(changes)
        low, high = np.pad(self.space.limits(point) - flat(point), [(0, 0), (0, len(changes))], constant_values=0)
        low[len(low) - len(changes) :], high[len(high) - len(changes) :] = -1, 1
        bounds, step = (np.maximum(low, -reach) - 1e-9, np.minimum(high, reach) + 1e-9), np.zeros(len(reach))
        for _ in range(3 if len(reach) else 0):
            weights = metric.weights(residuals + model @ step)
            system = np.vstack([model * weights[:, None], np.diag(precisions), np.diag(DAMPING / reach)])
            step = lsq_linear(system, -np.concatenate([residuals * weights, priors, 0 * reach]), bounds, "bvls").x
        foreseen = metric.loss(residuals + model @ step) + np.square(priors + precisions * step).sum()
        return step[: slopes.shape[1]], float(foreseen)
