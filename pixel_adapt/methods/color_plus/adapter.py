"""Give each image the look of a randomly drawn target image.

Tints are turned, scaled and shifted so that the source's two anchors land on the drawn ones. The anchors are the
whole source's, not the image's own, so an image of one class keeps that class's colour. Turn and scale are
bounded, so classes can neither swap colours nor merge.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cache
from typing import Any

import numpy as np

from pixel_adapt.color.look import ColorAdapter, Look, node_colours
from pixel_adapt.color.thumbnail import SIDE, Thumbnail
from pixel_adapt.files.adapter_file import checked
from pixel_adapt.methods.color_plus.coordinates import channel_gains, join, split

SCALE_RANGE = (0.4, 2.5)
MAX_TURN = 0.5  # radians
MIN_ANCHOR_GAP = 0.02  # closer anchors, as in grey images, give no direction
MAX_LOG_EXPOSURE = 1.5


@dataclass(frozen=True)
class Variety:
    """How far a drawn look may stray. The last three are a σ in log units."""

    weakest: float
    """An image moves between this share of the way to the drawn look and all of it."""
    levelling: float
    """The share of an image's own difference in brightness that counts as exposure, and is removed."""
    tint: float
    contrast: float
    illumination: float
    """0 also leaves out the target's mean light field."""

    def __post_init__(self) -> None:
        if not all(0 <= value <= 1 for value in asdict(self).values()):
            raise ValueError("the variety's values must be from 0 to 1")


@dataclass(frozen=True)
class Looks:
    source_anchors: np.ndarray
    """The more neutral tint, then the more coloured one."""
    source_brightness: np.ndarray
    anchors: np.ndarray
    """The same for each of N target images."""
    brightness: np.ndarray
    log_contrast: np.ndarray
    log_light: np.ndarray


class DrawnLook(ColorAdapter):
    kind = "color-plus"

    def __init__(self, looks: Looks, variety: Variety) -> None:
        self.looks = Looks(**{name: value.astype(np.float32) for name, value in vars(looks).items()})
        self.variety = variety

    def look(self, small: Thumbnail, rng: np.random.Generator) -> Look:
        looks, variety = self.looks, self.variety
        drawn = rng.integers(len(looks.anchors))
        aim = looks.anchors[drawn] + rng.normal(0, variety.tint, (2, 2))
        strength = rng.uniform(variety.weakest, 1)
        aim = looks.source_anchors + strength * (aim - looks.source_anchors)
        brightness, tints = _node_coordinates()
        tints = _move_tints(tints, looks.source_anchors, aim)

        usual = float(looks.source_brightness[0])
        pivot = usual + variety.levelling * (float(np.median(split(small.pixels)[0])) - usual)
        exposure = float(np.clip(looks.brightness[drawn] - pivot, -MAX_LOG_EXPOSURE, MAX_LOG_EXPOSURE))
        contrast = float(np.exp(strength * looks.log_contrast[0] + rng.normal(0, variety.contrast)))
        brightness = pivot + strength * exposure + contrast * (brightness - pivot)

        # In any camera, what is burnt out is white and what gets no light is black.
        table = join(brightness, tints)
        burnt_out, lit = _node_extremes()
        table += burnt_out * (1 - table)
        table *= lit
        return Look(table, self._illumination(rng, strength))

    def _illumination(self, rng: np.random.Generator, strength: float) -> np.ndarray | None:
        import cv2

        if not self.variety.illumination:
            return None
        random = cv2.resize(
            rng.normal(0, self.variety.illumination, (3, 3)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC
        )
        return np.exp(strength * self.looks.log_light + random)

    def describe(self) -> str:
        looks = self.looks
        source, target = looks.source_anchors, np.median(looks.anchors, axis=0)
        red, green, blue = channel_gains(target[0] - source[0])
        exposure = np.exp(np.median(looks.brightness) - looks.source_brightness[0])
        parts = [
            f"white balance ×{red:.2f} red, ×{green:.2f} green, ×{blue:.2f} blue",
            f"colour contrast ×{abs(_turn(source, target)):.2f}",
            f"brightness ×{exposure:.2f}",
            f"tone contrast ×{np.exp(looks.log_contrast[0]):.2f}",
            *(["uneven light"] if self.variety.illumination else []),
        ]
        count = len(looks.anchors)
        return (f"draws one of {count} target looks, typically " if count > 1 else "") + ", ".join(parts)

    def parameters(self) -> dict[str, Any]:
        return asdict(self.variety)

    def tensors(self) -> dict[str, np.ndarray]:
        return dict(vars(self.looks))

    @classmethod
    def restore(cls, parameters: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> "DrawnLook":
        count = len(tensors["brightness"])
        shapes = ((2, 2), (1,), (count, 2, 2), (count,), (1,), (SIDE, SIDE))
        values = (
            checked(tensors, field.name, *shape, limit=5) for field, shape in zip(fields(Looks), shapes, strict=True)
        )
        return cls(Looks(*values), Variety(**parameters))


@cache
def _node_coordinates() -> tuple[np.ndarray, np.ndarray]:
    return split(node_colours())


@cache
def _node_extremes() -> tuple[np.ndarray, np.ndarray]:
    return ((node_colours().min(axis=0) - 0.85) / 0.15).clip(0, 1), (12 * node_colours().max(axis=0)).clip(0, 1)


def _turn(source: np.ndarray, aim: np.ndarray) -> complex:
    """The bounded turn and scale that take the line between one pair of anchors to that between another."""
    before, after = complex(*(source[1] - source[0])), complex(*(aim[1] - aim[0]))
    if abs(before) < MIN_ANCHOR_GAP:
        return 1
    ratio = after / before
    return complex(np.clip(abs(ratio), *SCALE_RANGE) * np.exp(1j * np.clip(np.angle(ratio), -MAX_TURN, MAX_TURN)))


def _move_tints(tints: np.ndarray, source: np.ndarray, aim: np.ndarray) -> np.ndarray:
    turn = _turn(source, aim)
    matrix = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]], np.float32)
    return aim[0].astype(np.float32)[:, None] + matrix @ (tints - source[0][:, None])
