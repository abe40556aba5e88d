"""Drawing into an image and its label map at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

Point = tuple[float, float]


@dataclass(frozen=True)
class Painter:
    """Draws with one label, in units where (0, 0) is `origin`, y points up and 1 is `scale` pixels."""

    image: np.ndarray
    labels: np.ndarray
    label: int = 0
    origin: Point = (0, 0)
    scale: float = 1
    mirrored: bool = False

    def labeled(self, label: int) -> "Painter":
        return replace(self, label=label)

    def polygon(self, points: Sequence[Point] | np.ndarray, color: np.ndarray) -> None:
        pixels = np.asarray(points) * (-self.scale if self.mirrored else self.scale, -self.scale) + self.origin
        outline = [np.rint(pixels).astype(np.int32)]
        cv2.fillPoly(self.image, outline, np.clip(color, 0, 255).tolist())
        cv2.fillPoly(self.labels, outline, (self.label,))

    def box(self, left: float, bottom: float, right: float, top: float, color: np.ndarray) -> None:
        self.polygon([(left, bottom), (right, bottom), (right, top), (left, top)], color)

    def disc(self, center: Point, radius: float, color: np.ndarray) -> None:
        angles = np.linspace(0, 2 * np.pi, 20, endpoint=False)
        self.polygon(np.stack([np.cos(angles), np.sin(angles)], axis=1) * radius + center, color)

    def bar(self, start: Point, end: Point, width: float, color: np.ndarray) -> None:
        along = np.subtract(end, start)
        across = np.array([-along[1], along[0]]) / np.hypot(*along) * width / 2
        self.polygon(np.array([start + across, end + across, end - across, start - across]), color)
