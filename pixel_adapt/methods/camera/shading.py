"""Vignetting, white balance and tone. Scenery changes all three, so each rests on what most scenes share."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.optimize import least_squares

from pixel_adapt.adapters.stages.base import CropPosition
from pixel_adapt.adapters.stages.optics import Vignette
from pixel_adapt.adapters.stages.processing import Curve, Gamma, Warmth
from pixel_adapt.methods.camera.resampling import difference
from pixel_adapt.metrics.image_samples import THUMBNAIL_SIDE, ImageSample

SIGMAS, WHITE_SIGMAS = 3.0, 4.0
TINT_BIN, TINT_BINS = 0.01, (80, 40)  # on each side of grey
RING_EDGES = (0, 0.35, 0.55, 0.7, 0.85, 1)
MIN_VIGNETTE, MIN_TINT, MIN_LOG_GAMMA = 0.08, 0.045, 0.15
TONE_QUANTILES = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])
MIN_TONE_IMAGES = 12  # a few scenes can all be dark by chance
BLACK = 10


def find_vignette(source: Sequence[ImageSample], target: Sequence[ImageSample]) -> Vignette | None:
    """Highlights are about equally bright wherever they fall in the frame, unless the lens dims them."""
    squared_radii = np.square(RING_EDGES[:-1])

    def loss(highlights: np.ndarray) -> np.ndarray:
        envelope = np.sort(highlights, axis=0)[len(highlights) * 2 // 3 :].mean(axis=0)
        slope, center = np.polyfit(squared_radii, envelope, 1)
        return -slope / max(center, 1)

    def highlights(samples: Sequence[ImageSample], vignette: Vignette | None = None) -> np.ndarray:
        return np.stack([_highlights(_dimmed(sample, vignette), sample.positions[0]) for sample in samples])

    ours, theirs = highlights(source), highlights(target)
    change, sigma = difference(loss, ours, theirs)
    if change < max(SIGMAS * sigma, MIN_VIGNETTE):
        return None
    # A ring's brightest value need not lie at its inner edge, so the measure is tried on the source.
    first = min(float(change), 0.9)
    shown = loss(highlights(source, Vignette(first))) - loss(ours)
    return Vignette(round(min(first * float(np.clip(change / max(shown, 1e-3), 0.7, 1.5)), 0.9), 2))


def find_color(
    source: Sequence[ImageSample], target: Sequence[ImageSample], vignette: Vignette | None
) -> tuple[Curve, ...]:
    ours, theirs = _lit([_dimmed(sample, vignette) for sample in source]), _lit([sample.thumbnail for sample in target])
    if not (ours and theirs):
        return ()
    gamma = _gamma(ours, theirs) if min(len(ours), len(theirs)) >= MIN_TONE_IMAGES else None
    warmth = _warmth(ours, [colors ** (1 / gamma.level) for colors in theirs] if gamma else theirs)
    return tuple(stage for stage in (warmth, gamma) if stage)


def _dimmed(sample: ImageSample, vignette: Vignette | None) -> np.ndarray:
    return vignette(sample.thumbnail, 0, CropPosition.whole(sample.thumbnail)) if vignette else sample.thumbnail


def _highlights(thumbnail: np.ndarray, position: CropPosition) -> np.ndarray:
    """The brightest value in each ring; in one that is all black or masked, that of the ring inside it."""
    frame = position[2:]
    rows, columns = (np.linspace(-side, side, 2 * THUMBNAIL_SIDE + 1)[1::2] / np.hypot(*frame) for side in frame)
    radius, values = np.hypot(rows[:, None], columns), thumbnail.max(axis=2)
    rings = [values[(radius >= low) & (radius < high)].max(initial=0) for low, high in pairwise(RING_EDGES)]
    for ring in range(1, len(rings)):
        rings[ring] = rings[ring] if rings[ring] > 2 * BLACK else rings[ring - 1]
    return np.array(rings, float)


def _lit(thumbnails: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each image's colours in [0, 1], without its black or masked pixels."""
    colors = [small[small.max(axis=2) > 0] / 255 for small in thumbnails]
    return [one for one in colors if len(one) >= 100]


def _gamma(source: list[np.ndarray], target: list[np.ndarray]) -> Gamma | None:
    """A power shifts log(-log(value)) alike at every quantile. Other scenery shifts each its own way."""

    def tones(images: list[np.ndarray]) -> np.ndarray:
        values = np.stack([np.quantile(colors[:, 1], TONE_QUANTILES) for colors in images])
        return np.log(-np.log(values.clip(0.01, 0.98)))

    ours, theirs = tones(source), tones(target)
    shift, sigma = difference(lambda rows: rows[:, 1:-1].mean(), ours, theirs)
    shape, shape_sigma = difference(lambda rows: np.append(np.diff(rows.mean(0)), rows.std(0).mean()), ours, theirs)
    if abs(shift) < max(SIGMAS * sigma, MIN_LOG_GAMMA) or np.mean(np.square(shape / (shape_sigma + 0.02))) > 2:
        return None
    return Gamma(round(float(np.exp(np.clip(shift, -1.5, 1.5))), 2))


def _warmth(source: list[np.ndarray], target: list[np.ndarray]) -> Warmth | None:
    """The brightest highlights are white in any scenery. Clipping hides gains above 1, so greys help with the size."""
    highlights = [np.stack([np.quantile(colors, 0.999, axis=0) for colors in side]) for side in (source, target)]
    change, sigma = difference(_white, *highlights)
    if not (np.abs(change) > np.maximum(WHITE_SIGMAS * sigma, MIN_TINT)).any():
        return None
    gray, gray_sigma = difference(_commonest, *(np.stack(list(map(_tint_counts, side))) for side in (source, target)))

    def misses(tint: np.ndarray) -> np.ndarray:
        balanced = Warmth(*tint).curve(highlights[0]).clip(0, 1)
        off_white = (_white(balanced) - _white(highlights[1])) / (sigma + 0.005)
        return np.concatenate([off_white, (tint - gray) / (gray_sigma + TINT_BIN)])

    warmth, green = least_squares(misses, change.clip(-1, 1), bounds=(-2, 2), loss="soft_l1", diff_step=0.01).x
    return Warmth(round(warmth, 2), round(green, 2) if abs(green) > MIN_TINT / 2 else 0)


def _tint(colors: np.ndarray) -> np.ndarray:
    """A Warmth's level and `green`."""
    red, green, blue = np.log(colors + 0.002).T
    return np.stack([red - blue, green - (red + blue) / 2], axis=-1)


def _white(highlights: np.ndarray) -> np.ndarray:
    return _tint(np.sort(highlights, axis=0)[len(highlights) // 2 :].mean(axis=0))


def _tint_counts(colors: np.ndarray) -> np.ndarray:
    """Smoothed, and flattened so that a few greys in every image outweigh one colour that fills a few."""
    unclipped = colors[(colors.max(axis=1) < 0.98) & (colors.min(axis=1) > 0.15)]
    edges = [(np.arange(-bins, bins + 2) - 0.5) * TINT_BIN for bins in TINT_BINS]
    counts, *_ = np.histogramdd(_tint(unclipped), edges)
    return np.sqrt(gaussian_filter(counts / max(len(unclipped), 1), 2)).astype(np.float32)


def _commonest(counts: np.ndarray) -> np.ndarray:
    return (np.array(np.unravel_index(counts.sum(axis=0).argmax(), counts.shape[1:])) - TINT_BINS) * TINT_BIN
