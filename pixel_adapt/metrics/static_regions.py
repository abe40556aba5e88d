"""The parts of a set's frames that show no scene: bars, a lens's black border, clocks and logos."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

GRID = 64  # cells along each side of a frame
MIN_FRAMES = 3
BORDER_BRIGHTNESS = 0.12  # of a usual cell, both at their brightest
BAR_RANGE = 3  # levels
OVERLAY_CONTRAST = 2.0  # times the scene's strong edges
MIN_OVERLAY_EDGE = 100  # levels of a Laplacian
MAX_HIDDEN = 0.8


@dataclass(frozen=True)
class FrameMaps:
    """GRID×GRID, whatever the frame's size."""

    brightness: np.ndarray
    strongest_edge: np.ndarray

    @classmethod
    def of(cls, image: np.ndarray) -> "FrameMaps":
        gray = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        edges = cv2.convertScaleAbs(cv2.Laplacian(gray, cv2.CV_16S), alpha=0.25)
        for axis in (0, 1):
            edges = np.maximum.reduceat(edges, np.arange(GRID) * gray.shape[axis] // GRID, axis)
        return cls(cv2.resize(gray, (GRID, GRID), interpolation=cv2.INTER_AREA), 4.0 * edges)


def scene_region(frames: Sequence[FrameMaps]) -> np.ndarray:
    """GRID×GRID booleans: the cells that show the scene."""
    brightness = np.stack([frame.brightness for frame in frames]).astype(np.float32)
    darkest, brightest = np.quantile(brightness, [0.1, 0.9], axis=0)
    hidden = _from_the_edge(brightest < BORDER_BRIGHTNESS * np.quantile(brightest, 0.75))
    for axis in (0, 1):
        is_even = brightest.max(axis, keepdims=True) - darkest.min(axis, keepdims=True) <= BAR_RANGE
        hidden |= _from_the_edge(np.broadcast_to(is_even, hidden.shape))
    if len(frames) >= MIN_FRAMES:
        edges = np.stack([frame.strongest_edge for frame in frames])
        # A clock's digits change, so an edge may move to the next cell.
        lasting = np.quantile(np.array([cv2.dilate(one, np.ones((3, 3))) for one in edges], float), 0.1, axis=0)
        hidden |= lasting > max(OVERLAY_CONTRAST * np.quantile(edges, 0.9), MIN_OVERLAY_EDGE)
    hidden = cv2.dilate(hidden.astype(np.uint8), np.ones((3, 3))).astype(bool)
    return ~hidden if hidden.mean() <= MAX_HIDDEN else np.ones_like(hidden)


def _from_the_edge(cells: np.ndarray) -> np.ndarray:
    """Those that are connected to the frame's edge."""
    labels = cv2.connectedComponents(np.pad(cells, 1, constant_values=True).astype(np.uint8))[1]
    return labels[1:-1, 1:-1] == labels[0, 0]
