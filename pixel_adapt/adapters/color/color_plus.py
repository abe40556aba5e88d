"""Give each image the colour statistics of a randomly drawn target image.

Chroma is rotated, scaled and shifted so that the source's two anchors land on the drawn ones. The anchors are the
whole source's, not the image's own, so an image of one class keeps that class's colour. Rotation and scale are
bounded, so classes can neither swap colours nor merge.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from pixel_adapt.adapters.color.base import ColorAdapter
from pixel_adapt.adapters.color.log_chroma import channel_gains, join, split
from pixel_adapt.adapters.color.lut import ColorLut
from pixel_adapt.adapters.color.thumbnail import SIDE, Thumbnail
from pixel_adapt.io.adapter_file import checked

SCALE_RANGE = (0.4, 2.5)
MAX_TURN = 0.5  # radians
MIN_ANCHOR_GAP = 0.02  # closer anchors, as in grey images, give no direction
MAX_LOG_EXPOSURE = 1.5


@dataclass(frozen=True)
class Jitter:
    """How far the drawn statistics may stray. The last three are a σ in log units."""

    weakest: float
    """An image moves between this share of the way to the drawn statistics and all of it."""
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
class ColorStatistics:
    source_anchors: np.ndarray
    """The more neutral tint, then the more coloured one."""
    source_brightness: np.ndarray
    anchors: np.ndarray
    """The same for each of N target images."""
    brightness: np.ndarray
    log_contrast: np.ndarray
    log_light: np.ndarray


class ColorPlusAdapter(ColorAdapter):
    kind = "color-plus"

    def __init__(self, statistics: ColorStatistics, jitter: Jitter) -> None:
        self.statistics = ColorStatistics(
            **{name: value.astype(np.float32) for name, value in vars(statistics).items()}
        )
        self.jitter = jitter

    def lut(self, small: Thumbnail, rng: np.random.Generator, colors: np.ndarray) -> ColorLut:
        statistics, jitter = self.statistics, self.jitter
        drawn = rng.integers(len(statistics.anchors))
        aim = statistics.anchors[drawn] + rng.normal(0, jitter.tint, (2, 2))
        strength = rng.uniform(jitter.weakest, 1)
        aim = statistics.source_anchors + strength * (aim - statistics.source_anchors)
        brightness, chromas = split(colors)
        chromas = _move_chromas(chromas, statistics.source_anchors, aim)

        usual = float(statistics.source_brightness[0])
        pivot = usual + jitter.levelling * (float(np.median(split(small.pixels)[0])) - usual)
        exposure = float(np.clip(statistics.brightness[drawn] - pivot, -MAX_LOG_EXPOSURE, MAX_LOG_EXPOSURE))
        contrast = float(np.exp(strength * statistics.log_contrast[0] + rng.normal(0, jitter.contrast)))
        brightness = pivot + strength * exposure + contrast * (brightness - pivot)

        # In any camera, what is burnt out is white and what gets no light is black.
        table = join(brightness, chromas)
        burnt_out, lit = ((colors.min(axis=0) - 0.85) / 0.15).clip(0, 1), (12 * colors.max(axis=0)).clip(0, 1)
        table += burnt_out * (1 - table)
        table *= lit
        return ColorLut(table, self._illumination(rng, strength))

    def _illumination(self, rng: np.random.Generator, strength: float) -> np.ndarray | None:
        import cv2

        if not self.jitter.illumination:
            return None
        random = cv2.resize(
            rng.normal(0, self.jitter.illumination, (3, 3)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC
        )
        return np.exp(strength * self.statistics.log_light + random)

    def describe(self) -> str:
        statistics = self.statistics
        source, target = statistics.source_anchors, np.median(statistics.anchors, axis=0)
        red, green, blue = channel_gains(target[0] - source[0])
        exposure = np.exp(np.median(statistics.brightness) - statistics.source_brightness[0])
        parts = [
            f"white balance ×{red:.2f} red, ×{green:.2f} green, ×{blue:.2f} blue",
            f"colour contrast ×{abs(_turn(source, target)):.2f}",
            f"brightness ×{exposure:.2f}",
            f"tone contrast ×{np.exp(statistics.log_contrast[0]):.2f}",
            *(["uneven light"] if self.jitter.illumination else []),
        ]
        count = len(statistics.anchors)
        return (f"the colours of one of {count} target images, typically " if count > 1 else "") + ", ".join(parts)

    def parameters(self) -> dict[str, Any]:
        return asdict(self.jitter)

    def tensors(self) -> dict[str, np.ndarray]:
        return dict(vars(self.statistics))

    @classmethod
    def restore(cls, parameters: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> "ColorPlusAdapter":
        count = len(tensors["brightness"])
        shapes = ((2, 2), (1,), (count, 2, 2), (count,), (1,), (SIDE, SIDE))
        values = (
            checked(tensors, field.name, *shape, limit=5)
            for field, shape in zip(fields(ColorStatistics), shapes, strict=True)
        )
        return cls(ColorStatistics(*values), Jitter(**parameters))


def _turn(source: np.ndarray, aim: np.ndarray) -> complex:
    """The bounded turn and scale that take the line between one pair of anchors to that between another."""
    before, after = complex(*(source[1] - source[0])), complex(*(aim[1] - aim[0]))
    if abs(before) < MIN_ANCHOR_GAP:
        return 1
    ratio = after / before
    return complex(np.clip(abs(ratio), *SCALE_RANGE) * np.exp(1j * np.clip(np.angle(ratio), -MAX_TURN, MAX_TURN)))


def _move_chromas(chromas: np.ndarray, source: np.ndarray, aim: np.ndarray) -> np.ndarray:
    turn = _turn(source, aim)
    matrix = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]], np.float32)
    return aim[0].astype(np.float32)[:, None] + matrix @ (chromas - source[0][:, None])
