"""How different two sets of images look, without pairs.

Tiles are sorted by their coarse contrast, which tells of the scene and hardly of the camera. Within each class of
contrast, the sets' distributions of band power and of blocking are compared. The unit is that of a natural logarithm:
a gap of 0.7 is a factor of two in power, on average over all bands.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pixel_adapt.adapters.jpeg_transforms import RGB_TO_YCC
from pixel_adapt.metrics.texture import CHROMA_BANDS, band_powers, log_power, steps_by_phase, tile_planes

CONTRAST_CLASSES = 4
QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
MIN_TILES = 8
SPLITS = 6
BEYOND_CHANCE = 2.0

Distance = Callable[[Sequence[np.ndarray], Sequence[np.ndarray]], float]
Texture = np.ndarray
"""Of one image, tiles×features: log power in each luma band, then in CHROMA_BANDS, then blocking."""


@dataclass(frozen=True)
class Gap:
    size: float
    chance: float
    """What two sets of this size would show if they came from one camera, since their scenes differ."""

    @property
    def is_clear(self) -> bool:
        return self.size > BEYOND_CHANCE * self.chance

    @property
    def excess(self) -> float:
        """The part that chance does not explain."""
        return max(self.size**2 - self.chance**2, 0) ** 0.5


def measure_gap(distance: Distance, images: Sequence[np.ndarray], target: Sequence[np.ndarray]) -> Gap:
    """Chance is how far random halves of each set lie from each other, scaled to the whole sets' sizes."""
    rng, variances = np.random.default_rng(0), []
    for side in (images, target):
        orders = [rng.permutation(len(side)) for _ in range(SPLITS if len(side) > 1 else 0)]
        halves = [distance([side[i] for i in order[::2]], [side[i] for i in order[1::2]]) for order in orders]
        variances.append(np.mean(np.square(halves)) * len(side) / 4 if halves else np.nan)
    # One image does not show its own spread, and a few understate it.
    for_one_image = np.nanmax([*variances, 1e-6]) if min(len(images), len(target)) < 6 else np.array(variances)
    chance = np.sqrt(np.sum(for_one_image / np.array([len(images), len(target)])))
    return Gap(distance(images, target), float(chance) if len(images) + len(target) > 2 else distance(images, target))


def colors(pixels: np.ndarray) -> np.ndarray:
    """Of one image's N×3 pixels: quantiles of Y, Cb and Cr in levels."""
    return np.quantile(pixels @ RGB_TO_YCC.T, QUANTILES[::2], axis=0) * [0.5, 1, 1]


def color_distance(images: Sequence[np.ndarray], target: Sequence[np.ndarray]) -> float:
    """In levels. Brightness counts half, since it varies most with the scene."""
    return float(
        np.abs(np.subtract(*(np.quantile(side, (0.25, 0.5, 0.75), axis=0) for side in (images, target)))).mean()
    )


def texture(crops: Sequence[np.ndarray]) -> Texture:
    luma, blue, red = tile_planes(crops)
    chroma = (band_powers(blue)[1] + band_powers(red)[1]) / 2
    steps = np.log(steps_by_phase(luma) + 0.2)
    blocking = 4 * (steps[:, 7:] - steps[:, :7].mean(axis=1, keepdims=True))
    return np.hstack([log_power(band_powers(luma)[1]), log_power(chroma[:, CHROMA_BANDS]), blocking])


def texture_distance(images: Sequence[Texture], target: Sequence[Texture]) -> float:
    return float(np.abs(texture_differences(images, target)).mean())


def texture_differences(images: Sequence[Texture], target: Sequence[Texture]) -> np.ndarray:
    """Contrast classes × quantiles × features, of the images less the target."""
    ours, theirs = np.concatenate(images), np.concatenate(target)
    ours, theirs = ours[ours[:, 0].argsort()], theirs[theirs[:, 0].argsort()]
    differences = []
    for group in np.array_split(theirs, min(CONTRAST_CLASSES, -(-len(theirs) // MIN_TILES))):
        first, last = np.searchsorted(ours[:, 0], group[[0, -1], 0])
        alike = ours[max(0, min(first, len(ours) - MIN_TILES)) : max(last, first + MIN_TILES)]
        differences.append(np.quantile(alike[:, 1:], QUANTILES, 0) - np.quantile(group[:, 1:], QUANTILES, 0))
    return np.stack(differences)
