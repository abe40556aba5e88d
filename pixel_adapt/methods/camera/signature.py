"""Statistics of a set of images that tell more about its camera than about its scenes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pixel_adapt.adapters.jpeg_transforms import RGB_TO_YCC
from pixel_adapt.adapters.stages.base import CropPosition
from pixel_adapt.methods.camera.wavelets import log_loss
from pixel_adapt.metrics.texture import CHROMA_BANDS, TILE, band_powers, log_power, tile_planes

# Luma, and green against magenta, in which scenes vary least.
CHANNELS = np.array([RGB_TO_YCC[0], [0.5, -1, 0.5]], np.float32)
UNCLIPPED = (30, 225)  # mean luma at which black and white do not cut noise off
BRIGHTNESS_EDGES = (8, 50, 100, 160, 205, 248)
RINGS = ((0, 0.4), (0.4, 0.65), (0.65, 1))
FLAT_BANDS = np.s_[13:26]  # of a signature
MIN_POOLED_TILES = 12


@dataclass(frozen=True)
class Spectra:
    """Of each tile of one image or of several."""

    brightness: np.ndarray
    radius: np.ndarray
    luma: np.ndarray
    chroma: np.ndarray
    """Both are tiles×bands of log power."""
    loss: np.ndarray
    """What JPEG 2000 removed, for each image; empty if that is not the codec."""

    @classmethod
    def of(cls, crops: Sequence[np.ndarray], positions: Sequence[CropPosition], wavelets: bool = False) -> "Spectra":
        (brightness, luma), (_, chroma) = map(band_powers, tile_planes(crops, CHANNELS))
        middles = [
            [side[TILE // 2 :: TILE] for side in position.offsets(*crops[0].shape[:2])] for position in positions
        ]
        radius = np.concatenate([np.hypot(rows[:, None], columns).ravel() for rows, columns in middles])
        loss = np.array([log_loss(crops)] if wavelets else [])
        return cls(brightness, radius, log_power(luma), log_power(chroma[:, CHROMA_BANDS]), loss)

    def signature(self) -> np.ndarray:
        """Log spectra of the most detailed tiles, which show blur, and of the flattest, which show noise."""
        luma, chroma = self.luma, self.chroma
        last_resort = 100 * ((self.brightness < UNCLIPPED[0]) | (self.brightness > UNCLIPPED[1]))
        return np.concatenate(
            [
                _favour_lowest(-luma[:, 2:9].mean(axis=1), share=0.05) @ luma,
                _favour_lowest(luma[:, 3:].mean(axis=1) + last_resort, share=0.05) @ luma,
                _favour_lowest(chroma[:, 1:].mean(axis=1) + last_resort, share=0.2) @ chroma,
                self.loss,
            ]
        )


@dataclass(frozen=True)
class Measures:
    signatures: np.ndarray
    """One for each image."""
    pooled: np.ndarray
    """What no one image shows: noise at each brightness, and sharpness by distance from the centre; NaN if unseen."""
    pooled_variance: np.ndarray

    @classmethod
    def of(cls, images: Sequence[Spectra]) -> "Measures":
        tiles = Spectra(*(np.concatenate([vars(image)[name] for image in images]) for name in vars(images[0])))
        owner = np.repeat(np.arange(len(images)), [len(image.brightness) for image in images])
        luma, chroma = tiles.luma, tiles.chroma

        def pool(chosen: np.ndarray, scores: np.ndarray, share: float, values: np.ndarray) -> np.ndarray:
            """A weighted mean, and its variance if whole images were drawn again."""
            if chosen.sum() < MIN_POOLED_TILES:
                return np.full((2, values.shape[1]), np.nan)
            weights = _favour_lowest(scores[chosen], share)
            mean = weights @ values[chosen]
            by_image = np.zeros((len(images), values.shape[1]))
            np.add.at(by_image, owner[chosen], weights[:, None] * (values[chosen] - mean))
            concentration = (np.bincount(owner[chosen], weights) ** 2).sum()
            return np.stack([mean, (by_image**2).sum(axis=0) + 0.05 * concentration + (weights**2).sum()])

        floor = np.stack([luma[:, 3:6].mean(axis=1), luma[:, 6:9].mean(axis=1)], axis=1)
        flatness, detail = luma[:, 2:].mean(axis=1) + chroma[:, 1:].mean(axis=1) / 2, luma[:, 2:9].mean(axis=1)
        roll_off = np.stack([luma[:, at : at + 2].mean(axis=1) - luma[:, :2].mean(axis=1) for at in (3, 5, 7)], axis=1)
        noise = [pool(_within(tiles.brightness, edges), flatness, 0.12, floor) for edges in pairwise(BRIGHTNESS_EDGES)]
        center, *outer = (pool(_within(tiles.radius, ring), -detail, 0.05, roll_off) for ring in RINGS)
        lens = [ring + center * np.array([[-1], [1]]) for ring in outer]
        return cls(np.stack([image.signature() for image in images]), *np.hstack(noise + lens))


def _within(values: np.ndarray, edges: tuple[float, float]) -> np.ndarray:
    return (values >= edges[0]) & (values < edges[1])


def _favour_lowest(scores: np.ndarray, share: float) -> np.ndarray:
    """Weights that fall with rank, mostly on the lowest `share` of tiles. A hard cut would jump during the search."""
    weights = np.empty(len(scores))
    weights[scores.argsort()] = np.exp(-np.arange(len(scores)) / (share * len(scores)))
    return weights / weights.sum()
