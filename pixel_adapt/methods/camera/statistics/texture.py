"""Blur, noise and coding, from the tiles of full-size patches. Most are logarithms of power."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from pixel_adapt.adapters.jpeg_transforms import RGB_TO_YCC
from pixel_adapt.methods.camera.statistics.cepstrum import motion_path
from pixel_adapt.methods.camera.statistics.measures import Group, Measures, by_scene, spread_of
from pixel_adapt.methods.camera.statistics.tile_kernels import BLOCKS, DIRECTIONS, FRINGES, edge_profile, tile_structure
from pixel_adapt.methods.camera.statistics.wavelets import log_loss
from pixel_adapt.metrics.image_samples import Crops
from pixel_adapt.metrics.texture import CHROMA_BANDS, TILE, band_powers, log_power, tile_planes

# Luma; green against magenta, in which scenes vary least; and red against blue.
CHANNELS = np.array([RGB_TO_YCC[0], [0.5, -1, 0.5], [0.5, 0, -0.5]], np.float32)
UNCLIPPED = (30, 225)  # mean luma at which black and white do not cut noise off
BRIGHTNESS_EDGES = (2, 20, 50, 100, 160, 205, 248)
RINGS = (0, 0.4, 0.65, 1)
MIN_POOLED_TILES = 12
EXTREME_SHARE = 0.1  # of an image's tiles count as its most detailed, and as its flattest
SCENERY_DIRECTION = (
    0.4  # σ by which whole sets differ in the direction of their detail. The cepstrum does not see that.
)


@dataclass(frozen=True)
class ImageTexture:
    rows: dict[str, np.ndarray]
    """What this image shows on its own, by group."""
    tiles: np.ndarray
    """For what only a set shows. Each tile's brightness, radius, flatness, detail, 2 noise bands and 3 roll-offs."""

    @classmethod
    def of(cls, patches: Crops, extras: Collection[str] = ()) -> "ImageTexture":
        planes, shape = tile_planes(patches.pixels, CHANNELS), patches.pixels[0].shape[:2]
        (brightness, luma), (_, chroma) = map(band_powers, planes[:2])
        luma, chroma = log_power(luma), log_power(chroma[:, CHROMA_BANDS])
        middles = [[side[TILE // 2 :: TILE] for side in position.offsets(*shape)] for position in patches.positions]
        offsets = np.array([(row, column) for rows, columns in middles for row in rows for column in columns])
        structure = tile_structure(planes, offsets)

        detail, ranked = luma[:, 2:9].mean(axis=1), np.sort(brightness)
        dark, light = min(UNCLIPPED[0], ranked[len(ranked) // 3]), max(UNCLIPPED[1], ranked[2 * len(ranked) // 3])
        last_resort = 100 * ((brightness < dark) | (brightness > light))
        spectra = [
            _favor_lowest(-detail, EXTREME_SHARE) @ luma,
            _favor_lowest(luma[:, 3:].mean(axis=1) + last_resort, EXTREME_SHARE) @ luma,
            _favor_lowest(chroma[:, 1:].mean(axis=1) + last_resort, 3 * EXTREME_SHARE) @ chroma,
            [log_loss(patches.pixels)] if "wavelets" in extras else [],
        ]
        busy = _favor_lowest(-luma[:, :4].mean(axis=1), 3 * EXTREME_SHARE)
        powers = busy @ np.log(structure[:, DIRECTIONS] + 0.3)
        skews, steps = powers[0::2] - powers[1::2], np.log(structure[:, BLOCKS] + 0.2).mean(axis=0)
        *fringes, weight = (structure[:, FRINGES] / (structure[:, FRINGES][:, 2:] + 300) ** 0.5).sum(axis=0)
        rows = {
            "spectra": np.concatenate(spectra),
            "direction": np.append(skews, np.hypot(skews[0::2], skews[1::2])),
            "edges": edge_profile(planes[0]),
            "blocks": steps[:2] - steps[2],
            "fringes": np.array(fringes) / (weight + 1),
        }
        if "cepstrum" in extras:
            rows["path"] = motion_path(patches.pixels)
        pairs = luma[:, 3:9].reshape(-1, 3, 2).mean(axis=2)
        columns = [brightness, np.hypot(*offsets.T), luma[:, 2:].mean(axis=1) + chroma[:, 1:].mean(axis=1) / 2, detail]
        floors = luma[:, 3:9].reshape(-1, 2, 3).mean(axis=2)
        return cls(rows, np.column_stack([*columns, floors, pairs - luma[:, :2].mean(axis=1, keepdims=True)]))


def texture_measures(images: Sequence[ImageTexture], scenes: Sequence[int]) -> Measures:
    rows = {name: np.stack([image.rows[name] for image in images]) for name in images[0].rows}
    # A bare view shows its sharpness only while something passes, so frames with much coarse contrast count most.
    shares, contrasts = np.empty((len(images), 1)), rows["spectra"][:, 0]
    for scene in set(scenes):
        frames = np.equal(scenes, scene)
        shares[frames, 0] = _favor_lowest(-contrasts[frames], 1.5 * EXTREME_SHARE)
    own = {name: by_scene(shares * values, scenes, np.sum) for name, values in rows.items()}
    tiles, numbers = np.concatenate([image.tiles for image in images]), np.unique(scenes, return_inverse=True)[1]
    owner, (brightness, radius, flatness, detail) = numbers.repeat([len(one.tiles) for one in images]), tiles.T[:4]

    def pool(chosen: np.ndarray, scores: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Rows whose mean and variance are those of a weighted mean over tiles, then a row of further variance."""
        rows = np.full((numbers.max() + 2, values.shape[1]), np.nan)
        if chosen.sum() >= MIN_POOLED_TILES:
            weights = _favor_lowest(scores[chosen], 1.5 * EXTREME_SHARE)
            by_owner = (owner[chosen] == np.arange(len(rows) - 1)[:, None]) * weights
            mean = weights @ values[chosen]
            rows[:-1] = mean + (len(rows) - 1) * by_owner @ (values[chosen] - mean)
            # Few tiles, or tiles of few scenes, understate their own spread.
            rows[-1] = 0.05 * np.square(by_owner.sum(axis=1)).sum() + weights @ weights
        return rows

    noise = np.hstack(
        [pool(_within(brightness, edges), flatness, tiles[:, 4:6]) for edges in pairwise(BRIGHTNESS_EDGES)]
    )
    center, *outer = (pool(_within(radius, ring), -detail, tiles[:, 6:]) for ring in pairwise(RINGS))
    lens = np.hstack([np.vstack([ring[:-1] - center[:-1], ring[-1] + center[-1]]) for ring in outer])
    spectra = own["spectra"]
    sharpness_and_noise = [spectra[:, 3:6].mean(axis=1) - spectra[:, :2].mean(axis=1), spectra[:, 14:19].mean(axis=1)]
    measures = {
        "spectra": Group(spectra, 0.05, is_robust=True),
        "direction": Group(own["direction"], 0.1, is_robust=True),
        "edges": Group(own["edges"], 0.015, is_robust=True),
        "blocks": Group(own["blocks"], 0.03, is_robust=True),
        "fringes": Group(own["fringes"], 0.03, is_robust=True),
        "noise by brightness": Group(noise[:-1], 0.2, variance=noise[-1]),
        "blur by radius": Group(lens[:-1], 0.2, variance=lens[-1]),
        "spread": spread_of(np.column_stack([*sharpness_and_noise, own["direction"][:, 2]]), 0.1),
    }
    if "path" in own:
        path = np.hstack([own["path"], spread_of(own["path"][:, :1], 0).rows])
        # Much of the scatter is the true variation of the blur. The simulation has that too, so it is no error.
        measures["path"] = Group((path + path.mean(axis=0)) / 2, 0.002, tail=1000)
        measures["direction"] = replace(measures["direction"], variance=SCENERY_DIRECTION**2)
    return measures


def _within(values: np.ndarray, edges: tuple[float, float]) -> np.ndarray:
    return (values >= edges[0]) & (values < edges[1])


def _favor_lowest(scores: np.ndarray, share: float) -> np.ndarray:
    """Weights that fall with rank, mostly on the lowest `share` of tiles. A hard cut would jump during the search."""
    weights = np.empty(len(scores))
    weights[scores.argsort()] = np.exp(-np.arange(len(scores)) / (share * len(scores)))
    return weights / weights.sum()
