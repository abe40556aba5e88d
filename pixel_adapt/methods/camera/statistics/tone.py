"""Brightness, colour and their layout, from thumbnails. In logarithms, exposure and white balance are shifts."""

from collections.abc import Sequence

import numpy as np

from pixel_adapt.adapters.jpeg_transforms import RGB_TO_YCC
from pixel_adapt.methods.camera.statistics.measures import Group, Measures, by_scene, spread_of
from pixel_adapt.metrics.image_samples import ImageSample

SIDE = 32
OFFSET = 3  # levels; keeps the rounding of dark pixels from counting much
QUANTILES = np.array([0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.995])
RINGS = (0.45, 0.75)  # radii between the center, a ring and the corners

_ROWS, _COLUMNS = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-1, 1, SIDE)] * 2, indexing="ij"))
_RADIUS = np.hypot(_ROWS, _COLUMNS) / 2**0.5
_LOGS = np.log(np.arange(256, dtype=np.float32) + OFFSET)


class ToneStatistics:
    """For the thumbnails of one set, as they are or through any stages."""

    def __init__(self, samples: Sequence[ImageSample]) -> None:
        def blocks(image: np.ndarray) -> np.ndarray:
            return image.reshape(SIDE, len(image) // SIDE, SIDE, len(image) // SIDE, -1)

        self.thumbnails = [np.rint(blocks(one.thumbnail).mean(axis=(1, 3))).astype(np.uint8) for one in samples]
        valid = np.stack([blocks(sample.valid).all(axis=(1, 3)).ravel() for sample in samples])
        self._valid, self._scenes = valid | ~valid.any(axis=1, keepdims=True), [sample.scene for sample in samples]
        layout = np.stack([np.ones(SIDE**2), _ROWS, _RADIUS**2], axis=1)
        self._trends = np.linalg.pinv(layout * self._valid[..., None])[:, 1:]

    def measures(self, thumbnails: Sequence[np.ndarray]) -> Measures:
        rows = self.rows(thumbnails)
        parts = {name: by_scene(own, self._scenes) for name, own in rows.items()}
        # A bare view looks like fog, or like monochrome. What passes through it shows the range that the camera keeps.
        for name, column, extreme in (("brightness", 0, np.min), ("brightness", -1, np.max), ("color", -1, np.max)):
            parts[name][:, column] = by_scene(rows[name][:, column], self._scenes, extreme)
        return {
            "brightness": Group(parts["brightness"], 0.04),
            "color": Group(parts["color"], 0.02),
            "layout": Group(parts["layout"], 0.04),
            "spread": spread_of(parts["summary"], 0.03),
        }

    def rows(self, thumbnails: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        """For each image. `summary` has brightness, highlights, contrast, warmth and the strength of colour."""
        pixels, valid = np.stack(thumbnails).reshape(len(thumbnails), -1, 3), self._valid
        luma, (red, green, blue) = np.log(pixels @ RGB_TO_YCC[0] + OFFSET), np.moveaxis(_LOGS[pixels], 2, 0)
        quantiles = self._quantiles(luma, QUANTILES)
        chroma = [red - blue, 2 * green - red - blue]
        medians = [self._quantiles(plane, np.array([0.5]))[:, 0] for plane in chroma]
        distances = np.abs(np.array(chroma) - np.array(medians)[..., None]).sum(axis=0)
        strength = np.log(_mean(distances, valid) + 0.02)
        # Highlights are white in most scenes, and shadows show a veil's colour.
        zones = [luma >= quantiles[:, 7:8], luma >= quantiles[:, 4:5], luma <= quantiles[:, 2:3]]
        casts = [_mean(plane, zone & valid) for zone in zones for plane in chroma]
        rings = np.digitize(_RADIUS, RINGS)
        center, *outer = (_extreme(luma, valid & (rings == ring)) for ring in range(len(RINGS) + 1))
        darkest = [-_extreme(-luma, valid & half) for half in (_ROWS < 0, _ROWS > 0)]
        lightest = [_extreme(luma, valid & half) for half in (_ROWS < 0, _ROWS > 0)]
        layout = [*np.einsum("ntp,np->tn", self._trends, luma), *(ring - center for ring in outer)]
        contrast = np.log(quantiles[:, 6] - quantiles[:, 2] + 0.05)
        return {
            "brightness": quantiles,
            "color": np.stack([*medians, *casts, strength / 3], axis=1),
            "layout": np.stack([*layout, np.subtract(*darkest), np.subtract(*lightest)], axis=1),
            "summary": np.stack([quantiles[:, 4], quantiles[:, 7], contrast, medians[0], strength], axis=1),
        }

    def _quantiles(self, values: np.ndarray, shares: np.ndarray) -> np.ndarray:
        ranks = (shares * (self._valid.sum(axis=1, keepdims=True) - 1)).round().astype(int)
        return np.take_along_axis(np.sort(np.where(self._valid, values, np.inf), axis=1), ranks, axis=1)


def _mean(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return (values * chosen).sum(axis=1) / chosen.sum(axis=1).clip(1)


def _extreme(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return np.where(chosen.any(axis=1), np.where(chosen, values, -99).max(axis=1), np.nan)
