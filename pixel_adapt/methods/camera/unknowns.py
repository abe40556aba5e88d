"""The parameters that are searched for, and the chain that a guess at them describes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pixel_adapt.adapters.chain import Chain
from pixel_adapt.adapters.stages.base import Stage
from pixel_adapt.adapters.stages.optics import Blur, Fringe
from pixel_adapt.adapters.stages.processing import Scale, Sharpen
from pixel_adapt.adapters.stages.sensor import Noise
from pixel_adapt.methods.camera.coding import Coding

Guess = Mapping[str, float]
"""The logarithm of each parameter that the chain has."""


@dataclass(frozen=True)
class Unknown:
    lowest: float
    """Where it changes next to nothing, if it is a strength."""
    highest: float
    start: float = 1
    """A value that is worth trying first."""
    usual: float = 1
    spread: float = math.inf
    """A prior: the σ of its logarithm around that of `usual`."""
    probe: float = 0.2
    """Finite differences must span the steps of 8-bit values and of quantisers."""
    max_step: float = 0.7


NOISE_ALLOWANCE = 10
UNKNOWNS = {
    "blur": Unknown(0.3, 16, probe=0.12),
    "noise": Unknown(0.5, 120, probe=0.15),
    # The squared error over the noise's variance plus NOISE_ALLOWANCE. What the codec does turns on this ratio.
    "jpeg2000": Unknown(0.01, 100, probe=0.12, max_step=0.5),
    "jpeg": Unknown(3, 98),
    "corner": Unknown(0.6, 10, start=1.5, usual=1.3, spread=0.6, probe=0.3),  # blur there over blur at the centre
    "dark": Unknown(0.1, 5, start=0.6, spread=0.8, probe=0.4),
    "bright": Unknown(0.1, 4, start=1.4, spread=0.6, probe=0.3),
    "chroma": Unknown(0.03, 5, start=0.7, spread=1, probe=0.3),
    "grain": Unknown(0.3, 3, start=0.45, usual=0.6, spread=0.7, probe=0.15, max_step=0.4),
    "chroma_grain": Unknown(0.3, 5, start=0.5, usual=0.8, spread=0.8, max_step=0.5),
    "sharpen": Unknown(0.08, 5, start=0.5, usual=0.7, spread=0.8, probe=0.4),
    "radius": Unknown(0.6, 4, start=1.2, usual=1.2, spread=0.4, probe=0.25),
}
# What goes beyond blur and white noise, in groups that are kept or dropped together.
EXTRAS: tuple[tuple[str, ...], ...] = (
    ("corner",),
    ("dark", "bright"),
    ("grain", "chroma_grain"),
    ("chroma",),
    ("sharpen", "radius"),
)
DEPENDANTS = {"blur": ("corner",), "noise": ("dark", "bright", "grain", "chroma_grain", "chroma")}


def without(guess: Guess, *names: str) -> Guess:
    dropped = {*names, *(dependant for name in names for dependant in DEPENDANTS.get(name, ()))}
    return {name: value for name, value in guess.items() if name not in dropped}


def moved(guess: Guess, steps: Mapping[str, float]) -> Guess:
    return {
        name: float(np.clip(value + steps.get(name, 0), *np.log([UNKNOWNS[name].lowest, UNKNOWNS[name].highest])))
        for name, value in guess.items()
    }


@dataclass(frozen=True)
class Knowns:
    """The parts of the chain that were measured without a search."""

    coding: Coding
    fringe: Fringe | None = None
    vignette: Stage | None = None
    color: tuple[Stage, ...] = ()
    gains: tuple[float, ...] = (1,)
    """Quantiles of a factor on the noise."""

    def chain(self, guess: Guess) -> Chain:
        values = {name: _rounded(math.exp(value)) for name, value in guess.items()}
        blur = noise = sharpen = None
        if sigma := values.get("blur"):
            blur = Blur(sigma, _rounded(min(sigma * (values.get("corner", 1) - 1), 50)))
        if level := values.get("noise"):
            options = {name: values[name] for name in DEPENDANTS["noise"] if name in values}
            noise = Noise([_rounded(min(level * gain, 255)) for gain in self.gains], **options)
        if amount := values.get("sharpen"):
            sharpen = Sharpen(amount, values["radius"])
        if (codec := self.coding.codec) and codec.name in values:
            error = values[codec.name] * (values.get("noise", 0) ** 2 + NOISE_ALLOWANCE)
            decibels = round(float(np.clip(10 * math.log10(255**2 / error), *codec.limits)), 2)
            codec = replace(codec, level=decibels if codec.name == "jpeg2000" else round(values[codec.name]))
        scale = Scale(self.coding.scale) if self.coding.scale != 1 else None
        return Chain(filter(None, [scale, self.fringe, blur, self.vignette, noise, sharpen, *self.color, codec]))


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
