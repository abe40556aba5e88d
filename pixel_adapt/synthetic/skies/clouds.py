"""Cloud layers: optical depth and brightness along each line of sight."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import ndtri

from pixel_adapt.synthetic.fractal_noise import fractal_noise
from pixel_adapt.synthetic.skies.daylight import Daylight, phase

TEXTURE = (320, 320)


@dataclass(frozen=True)
class Layer:
    depth: np.ndarray
    radiance: np.ndarray
    """What an opaque part of the layer sends to the camera, 3×H×W."""


def cirrus(rng: np.random.Generator, directions: np.ndarray, light: Daylight, cover: float) -> Layer:
    """Patches of ice fibres, drawn out along the wind and bent by its shear."""
    along, across = _on_layer(rng, directions)
    bend = _sample(fractal_noise(rng, (64, 64), (2, 2), octaves=2, gain=0.4), along, across)
    across = across + rng.uniform(0.015, 0.055) * bend
    fibres = _sample(fractal_noise(rng, TEXTURE, (rng.uniform(12, 30), 3), octaves=5, gain=0.72), along, across)
    patch_cells = (rng.uniform(3, 7), rng.uniform(1.5, 4))
    patches = _sample(fractal_noise(rng, TEXTURE, patch_cells, octaves=6, gain=0.55), along, across)
    density = np.maximum(0.93 * patches + 0.3 * fibres - float(ndtri(1 - cover)), 0)
    depth = float(np.exp(rng.uniform(-1.9, -0.3))) * density * np.exp(0.35 * fibres)
    depth /= directions[2] + 0.25  # a low line of sight crosses more of the layer
    return Layer(depth, light.sunlight * (0.75 + 0.45 * phase(light.cos_to_sun, 0.55)))


def cumulus(rng: np.random.Generator, directions: np.ndarray, light: Daylight, cover: float) -> Layer:
    """Water cloud, from puffs to a closed deck: bright at the edges and towards the sun, grey where thick."""
    along, across = _on_layer(rng, directions)
    cells = float(np.exp(rng.uniform(np.log(1.2), np.log(10))))
    texture = fractal_noise(rng, TEXTURE, (cells, cells), octaves=7, gain=rng.uniform(0.35, 0.66))
    field = _sample(texture, along, across)
    # Towards the horizon, the sides of clouds hide the gaps between them.
    sides = rng.uniform(0.7, 2.5) * np.exp(-directions[2] / 0.22)
    density = np.maximum(field + sides - float(ndtri(1 - cover)), 0)
    depth = float(np.exp(rng.uniform(-0.3, 1.7))) * density * (0.5 + density)
    step = 0.15 / cells * light.sun
    relief = np.tanh(field - _sample(texture, along + step[0], across + step[1]))
    shadow = rng.uniform(0.5, 0.97) * density**2 / (density**2 + rng.uniform(0.1, 0.9))
    direct = (1 - shadow) * (1 + rng.uniform(0.1, 0.45) * relief) * (0.95 + 0.35 * phase(light.cos_to_sun, 0.5))
    # Clouds also shade each other, so some are darker than the sky right up to their edges.
    shade = _sample(fractal_noise(rng, (64, 64), (4, 4), octaves=3), along, across)
    direct *= 1 - rng.uniform(0, 0.45) * (1 + np.tanh(1.5 * shade + float(ndtri(cover))))
    # Shaded parts are lit by the blue sky.
    ambient = light.sky[:, ::8, ::8].mean(axis=(1, 2), keepdims=True) * rng.uniform(0.05, 0.3)
    return Layer(depth, rng.uniform(0.6, 1.2) * light.sunlight * direct + ambient)


def stratus(rng: np.random.Generator, directions: np.ndarray, light: Daylight) -> Layer:
    """A smooth grey sheet with soft edges. Only its colour tells it from the sky."""
    field = _sample(fractal_noise(rng, (96, 96), (3, 3), octaves=4, gain=0.45), *_on_layer(rng, directions))
    depth = np.maximum(field + rng.normal(0, 0.7), 0) * float(np.exp(rng.uniform(-0.5, 1.5)))
    return Layer(depth, light.sunlight * rng.uniform(0.25, 0.9) * (0.75 + 0.3 * phase(light.cos_to_sun, 0.5)))


def far_clouds(rng: np.random.Generator, directions: np.ndarray, light: Daylight) -> Layer:
    """Those too distant to tell apart, which merge into a pale band on the horizon."""
    depth = rng.uniform(0.5, 2.5) * np.exp(-directions[2] / rng.uniform(0.06, 0.16))
    return Layer(depth, light.sunlight * rng.uniform(0.4, 0.9))


def _on_layer(rng: np.random.Generator, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each ray meets a layer that curves down to the horizon, turned at random and scaled to about 0…1."""
    east, north = directions[:2] / (directions[2] + 0.3)
    east, north = east - east.mean(), north - north.mean()
    # A wide view takes in more clouds than a narrow one, though not in proportion: photographers frame them.
    scale = rng.uniform(0.4, 0.65) / float(np.sqrt(east.var() + north.var())) ** 0.5
    angle = rng.uniform(0, 2 * np.pi)
    cos, sin = float(np.cos(angle) * scale), float(np.sin(angle) * scale)
    return 0.5 + cos * east - sin * north, 0.5 + sin * east + cos * north


def _sample(texture: np.ndarray, along: np.ndarray, across: np.ndarray) -> np.ndarray:
    rows, columns = texture.shape
    return cv2.remap(texture, along * columns, across * rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
