"""Street scenes with instance labels, in the Cityscapes layout."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from pixel_adapt.io.digests import seed_for
from pixel_adapt.io.images import write_png
from pixel_adapt.runtime import console
from pixel_adapt.runtime.threads import libraries_on_one_thread, map_in_threads
from pixel_adapt.synthetic.fractal_noise import fractal_noise
from pixel_adapt.synthetic.streets import objects
from pixel_adapt.synthetic.streets.canvas import Painter

# Cityscapes label ids. An instance is 1000 × its label id + its number.
ROAD, SIDEWALK, BUILDING, WALL, SIGN, VEGETATION, SKY, PERSON, CAR, BUS = 7, 8, 11, 12, 20, 21, 23, 24, 26, 28
SUPERSAMPLING = 2
CAMERA_HEIGHT = 2.6  # metres

# How to draw it, label, fewest and most in a scene, and the range of its foot in shares of the image's height.
_CAST: tuple[tuple[Callable[[Painter, np.random.Generator], None], int, int, int, tuple[float, float]], ...] = (
    (objects.tree, VEGETATION, 1, 3, (0.54, 0.6)),
    (objects.sign, SIGN, 1, 3, (0.56, 0.8)),
    (objects.cabinet, WALL, 1, 3, (0.57, 0.75)),
    (objects.bus, BUS, 0, 1, (0.58, 0.7)),
    (objects.car, CAR, 1, 3, (0.58, 0.88)),
    (objects.person, PERSON, 1, 4, (0.7, 0.98)),
)
_HORIZON = 0.36


def render_street(seed: int, height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """An RGB uint8 image and its uint16 instance ids."""
    rng = np.random.default_rng(seed)
    shape = (height * SUPERSAMPLING, width * SUPERSAMPLING)
    pen = Painter(np.zeros((*shape, 3), np.uint8), np.zeros(shape, np.uint16), origin=(0, shape[0]), scale=shape[0])
    _draw_backdrop(pen, rng, width / height)
    cast = [
        (rng.uniform(*feet), draw, label)
        for draw, label, fewest, most, feet in _CAST
        for _ in range(rng.integers(fewest, most + 1))
    ]
    for number, (foot, draw, label) in enumerate(sorted(cast, key=lambda member: member[0])):
        placed = replace(
            pen,
            label=label * 1000 + number if label >= PERSON else label,
            origin=(rng.uniform(0.03, 0.97) * shape[1], foot * shape[0]),
            scale=(foot - _HORIZON) * shape[0] / CAMERA_HEIGHT,
            mirrored=rng.random() < 0.5,
        )
        draw(placed, rng)
    image = cv2.resize(pen.image, (width, height), interpolation=cv2.INTER_AREA)
    light = rng.uniform(0.8, 1.1) + 0.09 * fractal_noise(rng, (height, width), (3, 6), octaves=6, gain=0.8)
    lit = np.rint(image * light[..., None] * rng.normal(1, 0.03, 3)).clip(0, 255).astype(np.uint8)
    return lit, np.ascontiguousarray(pen.labels[1::SUPERSAMPLING, 1::SUPERSAMPLING])


@libraries_on_one_thread()
def write_streets(root: Path, split: str, count: int, height: int, width: int) -> None:
    """Write `leftImg8bit/<split>` and `gtFine/<split>`. Different splits share no scene."""

    def write(index: int) -> None:
        image, instances = render_street(seed_for(split, index), height, width)
        name = f"{split}/sample{split}/sample{split}_{index:06d}_000019"
        write_png(root / f"leftImg8bit/{name}_leftImg8bit.png", image)
        write_png(root / f"gtFine/{name}_gtFine_instanceIds.png", instances)

    for _ in console.track(map_in_threads(write, range(count)), f"Drawing sample scenes ({split})", count):
        pass


def _draw_backdrop(pen: Painter, rng: np.random.Generator, right: float) -> None:
    """Sky, houses, pavement and road, in units of the image's height."""
    pen.labeled(SKY).box(0, 0, right, 1, np.array([170, 195, 222]) + rng.normal(0, 10, 3))
    left = rng.uniform(-0.2, 0)
    while left < right:
        span = rng.uniform(0.25, 0.6)
        _draw_house(pen.labeled(BUILDING), rng, left, left + span)
        left += span
    pen.labeled(SIDEWALK).box(0, 0, right, 0.48, np.full(3, rng.uniform(120, 160)))
    road = pen.labeled(ROAD)
    road.box(0, 0, right, 0.41, np.full(3, rng.uniform(70, 115)))
    for start in np.arange(rng.uniform(-0.2, 0), right, 0.35):
        road.bar((float(start), 0.2), (float(start) + 0.16, 0.2), 0.012, np.full(3, 205))


def _draw_house(pen: Painter, rng: np.random.Generator, left: float, right: float) -> None:
    wall, top, pitch = objects.paint(rng, 14) * 0.6 + (70, 58, 48), rng.uniform(0.75, 1.1), rng.uniform(0.06, 0.11)
    pen.box(left, 0.4, right, top, wall)
    for height in np.arange(0.48, top, rng.uniform(0.02, 0.04)):
        pen.box(left, float(height), right, float(height) + 0.002, wall * 0.85)
    for x in np.arange(left + 0.03, right - pitch, pitch):
        for y in np.arange(0.53, top - pitch, pitch * 1.4):
            pen.box(
                float(x), float(y), float(x + pitch / 2), float(y + pitch * 0.8), objects.GLASS * rng.uniform(0.6, 2)
            )
