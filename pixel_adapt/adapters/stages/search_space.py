"""How a stage tells the camera fit what to search for. This is data alone; the search is in `methods.camera`."""

import math
from dataclasses import dataclass

SPREAD_QUANTILES = (-1.8, -0.7, 0, 0.7, 1.8)  # of a distribution with a σ of about 1, between uniform and normal


@dataclass(frozen=True)
class Parameter:
    """One number to search for: a stage's `level`, the `spread` of that level between images, or an option."""

    name: str
    low: float
    high: float
    starts: tuple[float, ...]
    """Values to try first. A term has a start for each place in these tuples, and a single value serves them all."""
    step: float
    """Of a finite difference. It must span the steps of 8-bit values and of quantizers."""
    log: bool = True
    """Whether the search, `step` and the prior's σ work on the logarithm."""
    prior: tuple[float, float] = (1, math.inf)
    """A usual value and a σ around it."""


@dataclass(frozen=True)
class Term:
    """Parameters that the fit keeps or drops together. A stage's first term adds it, and the others refine it."""

    parameters: tuple[Parameter, ...]
    is_common: bool = False
    """Most cameras have it, and it can be so strong that other terms cannot be seen until it is about right."""
    level_factors: tuple[float, ...] = ()
    """For a term that changes what a level means: the factor on that level at each start."""
    level_of: str = ""
    """The stage with that level, if it is another one."""


def spread(start: float, high: float) -> Parameter:
    """Lets the level differ between images. It is a σ, in the units of the level's `step`."""
    return Parameter("spread", 0, high, (start,), start / 2, log=False, prior=(start / 2, high / 2))
