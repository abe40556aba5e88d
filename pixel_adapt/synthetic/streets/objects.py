"""Things in a street, drawn in metres from the point where they stand."""

import numpy as np

from pixel_adapt.synthetic.streets.canvas import Painter

RUBBER = np.array([28, 28, 30])
GLASS = np.array([62, 78, 92])
METAL = np.array([165, 168, 172])


def paint(rng: np.random.Generator, saturation: float = 35) -> np.ndarray:
    return rng.uniform(45, 190) + rng.normal(0, saturation, 3)


def person(pen: Painter, rng: np.random.Generator) -> None:
    coat, trousers, skin = paint(rng), paint(rng, 15) * 0.7, np.array([215, 165, 135]) * rng.uniform(0.45, 1.05)
    stride = rng.uniform(0.08, 0.3)
    for side in (-1, 1):
        pen.bar((side * 0.11, 0.95), (side * stride, 0.04), 0.24, trousers + side * 7)
        pen.bar((side * 0.25, 1.42), (side * rng.uniform(0.28, 0.42), 0.85), 0.15, coat * 0.85)
    pen.polygon([(-0.25, 0.82), (0.25, 0.82), (0.29, 1.48), (-0.29, 1.48)], coat)
    pen.bar((0, 0.85), (0, 1.46), 0.03, coat * 0.6)
    pen.disc((0, 1.66), 0.17, paint(rng, 10) * 0.5)
    pen.disc((0.02, 1.6), 0.15, skin)


def car(pen: Painter, rng: np.random.Generator) -> None:
    body, half, roof = paint(rng), rng.uniform(1.6, 2.1), rng.uniform(1.35, 1.6)
    back, front = -half * rng.uniform(0.65, 0.98), half * 0.5
    pen.polygon([(back, 0.85), (back + 0.35, roof), (front - 0.55, roof), (front, 0.85)], body)
    pen.polygon([(back + 0.2, 0.92), (back + 0.45, roof - 0.1), (front - 0.6, roof - 0.1), (front - 0.2, 0.92)], GLASS)
    pen.polygon([(-half, 0.25), (half, 0.25), (half, 0.72), (front, 0.9), (-half, 0.9)], body)
    pen.bar((-0.3, 0.3), (-0.3, roof - 0.05), 0.06, body * 0.6)
    pen.box(half - 0.22, 0.55, half, 0.7, np.array([240, 235, 200]))
    pen.box(-half, 0.62, 0.15 - half, 0.8, np.array([190, 30, 30]))
    _wheels(pen, half * 0.62, 0.33)


def bus(pen: Painter, rng: np.random.Generator) -> None:
    body, half, roof = paint(rng, 45), rng.uniform(2.5, 3.2), rng.uniform(2.3, 2.7)
    pen.box(-half, 0.3, half, roof, body)
    pen.box(-half, 0.85, half, 1.0, paint(rng))
    for left in np.arange(0.15 - half, half - 0.7, 0.75):
        pen.box(float(left), 1.3, float(left) + 0.6, roof - 0.3, GLASS + rng.normal(0, 8))
    _wheels(pen, half * 0.62, 0.45)


def tree(pen: Painter, rng: np.random.Generator) -> None:
    pen.bar((0, 0), (0, 3), 0.3, np.array([75, 58, 42]))
    green = np.array([62, 100, 48]) + rng.normal(0, 10, 3)
    for x, y in rng.normal((0, 3.8), (0.65, 0.55), (45, 2)):
        pen.disc((x, y), rng.uniform(0.12, 0.4), green * rng.uniform(0.55, 1.45))


def sign(pen: Painter, rng: np.random.Generator) -> None:
    top = rng.uniform(1.5, 3)
    pen.bar((0, 0), (0, top), 0.12, METAL * rng.uniform(0.4, 1))
    pen.disc((0, top), 0.3, paint(rng, 70))
    pen.box(-0.2, top - 0.05, 0.2, top + 0.05, METAL * 1.4)


def cabinet(pen: Painter, rng: np.random.Generator) -> None:
    """A box that is the size of a person or a car, and can pass for one when blurred."""
    color, half, top = paint(rng), rng.choice([0.3, 0.4, 1.3]), rng.uniform(1, 1.8)
    pen.box(-half, 0, half, top, color)
    for height in np.arange(0.2, top, 0.25):
        pen.box(0.08 - half, float(height), half - 0.08, float(height) + 0.04, color * 0.6)


def _wheels(pen: Painter, offset: float, radius: float) -> None:
    for x in (-offset, offset):
        pen.disc((x, radius), radius, RUBBER)
        pen.disc((x, radius), radius / 2, METAL)
