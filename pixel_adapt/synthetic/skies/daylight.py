"""The light of the clear sky: sunlight or moonlight by single scattering, twilight, and the glow of a dark night."""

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
    """What lights the clouds."""
    cos_to_sun: np.ndarray
    sun: np.ndarray
    """A unit vector, towards the sun or the moon."""
    disc: float = 1
    """1 if that is above the horizon, and else 0."""


def daylight(rng: np.random.Generator, directions: np.ndarray) -> Daylight:
    """Rayleigh's phase function for air, and Henyey-Greenstein's for haze."""
    sun, cos_to_sun = _sun(rng, directions, rng.uniform(4, 80))
    haze = HAZE_SPECTRUM * float(np.exp(rng.uniform(np.log(0.012), np.log(0.06))))
    depth = RAYLEIGH + haze
    # The second term of each phase function stands for light that was scattered more than once.
    scattering = RAYLEIGH * (0.75 * (1 + cos_to_sun**2) + 2.5 * RAYLEIGH) + haze * (0.8 * phase(cos_to_sun, 0.7) + 0.25)
    sunlight = np.exp(-0.35 * (depth - depth[1]) * air_mass(sun[2]))
    sky = sunlight * scattering / depth * -np.expm1(-depth * air_mass(directions[2]))
    return Daylight(sky, sunlight, cos_to_sun, sun)


def twilight(rng: np.random.Generator, directions: np.ndarray) -> Daylight:
    """Ozone leaves the sky deep blue, with a glow above the sun. Clouds get the sky's blue, or the last red light."""
    sun, cos_to_sun = _sun(rng, directions, -rng.uniform(1, 8))
    blue = np.exp(-rng.uniform(0.7, 2) * _color(1, 0.55, 0))
    glow = rng.uniform(1, 6) * np.exp((cos_to_sun - 1) / rng.uniform(0.1, 0.5) - directions[2] / 0.25)
    sky = 0.2 * (blue * air_mass(directions[2]) ** rng.uniform(0.5, 1) + glow * _color(1, 0.9, rng.uniform(0.4, 0.9)))
    on_clouds = blue ** rng.uniform(0.6, 1) if rng.random() < 0.75 else _color(1, 0.7, 0.7)
    return Daylight(sky, rng.uniform(0.15, 0.5) * on_clouds, cos_to_sun, sun, disc=0)


def airglow(rng: np.random.Generator, directions: np.ndarray) -> Daylight:
    """A night with no moon. Clouds are darker than the sky, unless a town lights them."""
    sun, cos_to_sun = _sun(rng, directions, -30)
    color = _color(1, *np.exp(rng.normal((-0.05, -0.3), (0.1, 0.25))))
    town = rng.uniform(0, 3) * np.exp((cos_to_sun - 0.87) / 0.15)
    sky = 0.2 * color * (air_mass(directions[2]) ** rng.uniform(0.1, 0.5) + town)
    on_clouds = np.exp(rng.uniform(-2.2, -0.5)) * color * _color(1, 0.75, 0.6) ** rng.uniform(-0.2, 1)
    return Daylight(sky, on_clouds, cos_to_sun, sun, disc=0)


def phase(cos_angle: np.ndarray, asymmetry: float) -> np.ndarray:
    """Henyey-Greenstein's function, with mean 1 over the sphere."""
    base = 1 + asymmetry**2 - 2 * asymmetry * cos_angle
    return (1 - asymmetry**2) / (base * np.sqrt(base))


def air_mass(up: np.ndarray) -> np.ndarray:
    """The path through a curved atmosphere, relative to the vertical one."""
    return 1.01 / np.sqrt(up**2 + 0.02)


def _sun(rng: np.random.Generator, directions: np.ndarray, degrees_up: float) -> tuple[np.ndarray, np.ndarray]:
    elevation, azimuth = np.radians(degrees_up), rng.uniform(0, 2 * np.pi)
    sun = np.array([np.sin(azimuth), np.cos(azimuth), np.tan(elevation)], np.float32) * float(np.cos(elevation))
    return sun, np.tensordot(sun, directions, 1)


def _color(*channels: float) -> np.ndarray:
    return np.array(channels, np.float32)[:, None, None]
