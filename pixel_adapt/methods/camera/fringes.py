"""Lateral colour: in scenes, colour at an edge has no preferred direction. Behind such a lens it points outwards."""

from collections.abc import Sequence

import cv2
import numpy as np

from pixel_adapt.adapters.chain import Chain
from pixel_adapt.adapters.stages.base import CropPosition
from pixel_adapt.adapters.stages.optics import Fringe
from pixel_adapt.methods.camera.resampling import difference
from pixel_adapt.methods.camera.simulation import Simulation
from pixel_adapt.metrics.image_samples import ImageSample
from pixel_adapt.runtime.threads import map_in_threads

MIN_SHIFTS = (0.15, 0.35)  # level and `both`, in pixels in the corners
SIGMAS = 4.0
CALIBRATION_IMAGES = 8


def find_fringe(source: Sequence[ImageSample], target: Sequence[ImageSample]) -> Fringe | None:
    sides = [
        np.stack(list(map_in_threads(lambda sample: shifts(sample.crops, sample.positions), samples)))
        for samples in (source, target)
    ]
    change, sigma = difference(lambda rows: np.median(rows, axis=0), *sides)
    level, both = np.where((np.abs(change) > SIGMAS * sigma) & (np.abs(change) > MIN_SHIFTS), change, 0).clip(-10, 10)
    return Fringe(round(level, 2), round(both, 2)) if level or both else None


def calibrated(fringe: Fringe, chain: Chain, simulation: Simulation) -> Fringe:
    """Noise and coding hide part of a fringe. The measure is tried on the source, through a chain that has this one."""
    samples = simulation.source[:CALIBRATION_IMAGES]
    ordinary = Chain(stage for stage in chain.stages if stage != fringe)

    def seen(index: int) -> np.ndarray:
        with_it, without = (shifts(simulation.crops(one, index), samples[index].positions) for one in (chain, ordinary))
        return with_it - without

    measured = np.array([fringe.level, fringe.both])
    share = np.median(list(map_in_threads(seen, range(len(samples)))), axis=0) @ measured / (measured @ measured)
    return Fringe(*(measured / np.clip(share, 0.4, 1.5)).clip(-10, 10).round(2))


def shifts(crops: Sequence[np.ndarray], positions: Sequence[CropPosition]) -> np.ndarray:
    """A Fringe's level and `both`, by regression on the luma's slope at a scale that chroma subsampling keeps."""
    products = np.zeros(3)
    for crop, position in zip(crops, positions, strict=True):
        small = cv2.pyrDown(cv2.pyrDown(crop.astype(np.float32)))
        red, green, blue = cv2.split(cv2.subtract(small, cv2.blur(small, (5, 5))))
        rows, columns = (offsets[::4] for offsets in position.offsets(*crop.shape[:2]))
        down, across = np.gradient(green)
        outwards = (rows[:, None] * down + columns * across) / 4
        products += [
            (outwards * (blue - red)).sum() / 2,
            (outwards * (green - (red + blue) / 2)).sum(),
            (outwards**2).sum(),
        ]
    return products[:2] / (products[2] + 1)
