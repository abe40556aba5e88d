"""Daylight by single scattering: Rayleigh for air, Henyey-Greenstein for haze and ice."""

from dataclasses import dataclass

import numpy as np

# Vertical optical depths at 615, 535 and 465 nm.
RAYLEIGH = np.array([0.062, 0.109, 0.194], np.float32)[:, None, None]
HAZE_SPECTRUM = np.array([0.9, 1, 1.2], np.float32)[:, None, None]


@dataclass(frozen=True)
class Daylight:
    """Linear radiances in R, G and B, as a camera that is balanced for sunlight records them."""

    sky: np.ndarray
    sunlight: np.ndarray
    cos_to_sun: np.ndarray
    sun: np.ndarray
    """A unit vector."""


def daylight(rng: np.random.Generator, directions: np.ndarray) -> Daylight:
    elevation, azimuth = np.radians(rng.uniform(15, 80)), rng.uniform(0, 2 * np.pi)
    sun = np.array([np.sin(azimuth), np.cos(azimuth), np.tan(elevation)], np.float32) * float(np.cos(elevation))
    cos_to_sun = np.tensordot(sun, directions, 1)
    haze = HAZE_SPECTRUM * float(np.exp(rng.uniform(np.log(0.012), np.log(0.14))))
    depth = RAYLEIGH + haze
    # The second term of each phase function stands for light that was scattered more than once.
    scattering = RAYLEIGH * (0.75 * (1 + cos_to_sun**2) + 2.5 * RAYLEIGH) + haze * (0.8 * phase(cos_to_sun, 0.7) + 0.25)
    sunlight = np.exp(-0.35 * (depth - depth[1]) * air_mass(sun[2]))
    sky = sunlight * scattering / depth * -np.expm1(-depth * air_mass(directions[2]))
    return Daylight(sky, sunlight, cos_to_sun, sun)


def phase(cos_angle: np.ndarray, asymmetry: float) -> np.ndarray:
    """Henyey-Greenstein's function, with mean 1 over the sphere."""
    base = 1 + asymmetry**2 - 2 * asymmetry * cos_angle
    return (1 - asymmetry**2) / (base * np.sqrt(base))


def air_mass(up: np.ndarray) -> np.ndarray:
    """The path through a curved atmosphere, relative to the vertical one."""
    return 1.01 / np.sqrt(up**2 + 0.02)
