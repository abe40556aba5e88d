"""Whether a frame of the sky can be measured: its exposure, and its likeness to the frames that a model knows."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from pixel_adapt.metrics.fisheye import fisheye_disc

USUAL_LEVEL = 100  # a darker frame is brightened to this
LOWEST_LEVEL = 8  # below it, 8 bits hold too little colour
BURNT_LEVEL, MAX_BURNT = 250, 0.5
THUMBNAIL_SIDE, DESCRIPTOR_LENGTH = 96, 21
NEIGHBOURS = 3  # one odd frame in the footage does not vouch for others
MARGIN = 1.5  # on the distance that 99% of the known frames keep from their own neighbours
TOO_DARK, BURNT_OUT, UNFAMILIAR = "too dark", "burnt out", "unlike the frames that the model knows"


@dataclass(frozen=True)
class SkyFrame:
    """An RGB frame. A pixel counts if it is in `region`, and in the disc if the lens is a fisheye."""

    pixels: np.ndarray
    region: np.ndarray | None = None

    @cached_property
    def disc(self) -> np.ndarray | None:
        return fisheye_disc(self.pixels)

    @cached_property
    def valid(self) -> np.ndarray:
        chosen = np.ones(self.pixels.shape[:2], bool) if self.region is None else self.region
        return inside if self.disc is not None and (inside := chosen & self.disc).any() else chosen

    @cached_property
    def _thumbnail(self) -> tuple[np.ndarray, np.ndarray]:
        """Floats, and which of them are valid."""
        size = THUMBNAIL_SIDE, THUMBNAIL_SIDE
        share = cv2.resize(self.valid.astype(np.uint8) * 255, size, interpolation=cv2.INTER_AREA)
        return cv2.resize(self.pixels, size, interpolation=cv2.INTER_AREA).astype(np.float32), share >= share.max()

    @cached_property
    def level(self) -> float:
        small, valid = self._thumbnail
        return float(np.median(small[valid].mean(axis=1)))

    def brightened(self) -> np.ndarray:
        """So that cover does not follow the exposure. Models are trained on about half to all of the usual level."""
        return self.pixels if self.level >= USUAL_LEVEL else cv2.convertScaleAbs(self.pixels, alpha=self.gain)

    @property
    def gain(self) -> float:
        """What brings the frame to the usual level."""
        return USUAL_LEVEL / max(self.level, LOWEST_LEVEL)

    def exposure_fault(self) -> str | None:
        small, valid = self._thumbnail
        if self.level < LOWEST_LEVEL:
            return TOO_DARK
        return BURNT_OUT if np.mean(small[valid].min(axis=1) >= BURNT_LEVEL) > MAX_BURNT else None

    @cached_property
    def descriptor(self) -> np.ndarray:
        """Quantiles of two colour ratios, of brightness, and of its change between pixels, at any exposure."""
        small, valid = self._thumbnail
        red, green, blue = np.log(small * self.gain + 0.1 * USUAL_LEVEL).transpose(2, 0, 1)
        gray = (red + green + blue) / 3
        detail = np.log(0.005 + np.abs(cv2.Laplacian(gray, -1)))
        maps = (blue - red, 3 * (green - (red + blue) / 2), 0.5 * (gray - np.median(gray[valid])), 0.25 * detail)
        quantiles = np.quantile([one[valid] for one in maps], (0.05, 0.25, 0.5, 0.75, 0.95), axis=1)
        return np.append(quantiles.T, self.starriness)

    @cached_property
    def starriness(self) -> float:
        """Bright points against dark ones. In colour, a starry sky can look just like an overcast one."""
        size = 3 * THUMBNAIL_SIDE, 3 * THUMBNAIL_SIDE
        gray = cv2.resize(cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
        valid = self._thumbnail[1].repeat(3, 0).repeat(3, 1)
        points = (gray.astype(np.float32) - cv2.medianBlur(gray, 5))[valid] * self.gain
        dark, bright = np.abs(np.quantile(points, (0.003, 0.997))) + 0.05 * USUAL_LEVEL
        return float(np.log(bright / dark))


class KnownFrames:
    """The descriptors of the frames that a model was trained or fitted on."""

    def __init__(self, descriptors: np.ndarray) -> None:
        self._descriptors = descriptors
        self._limit = MARGIN * np.quantile(self._distances(descriptors, NEIGHBOURS + 1), 0.99)

    def _distances(self, descriptors: np.ndarray, rank: int) -> np.ndarray:
        return np.sort(cdist(descriptors, self._descriptors), axis=1)[:, :rank][:, -1]

    def are_like(self, frame: SkyFrame) -> bool:
        return bool(self._distances(frame.descriptor[None], NEIGHBOURS)[0] <= self._limit)
