"""Telling the cameras of one target apart, such as day and night."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from pixel_adapt.methods.camera.statistics.tone import OFFSET, ToneStatistics
from pixel_adapt.metrics.image_samples import ImageSample

MIN_IMAGES, MIN_SHARE, MAX_DEPTH = 4, 0.12, 2
APART = 5.5  # σ within the clusters. The halves of a uniform distribution are 3.5 apart.
BEYOND_SCENERY = 3  # σ between the source's scenes
SAME_BACKGROUND = 0.05  # the logarithm of a change in value


def clusters(
    source: Sequence[ImageSample], target: Sequence[ImageSample], depth: int = MAX_DEPTH
) -> list[list[ImageSample]]:
    """The target is split where one summary of its tone falls into two groups that scenery cannot explain."""
    least = max(MIN_IMAGES, round(MIN_SHARE * len(target)))
    if not depth or len(target) < 2 * least:
        return [list(target)]
    ours, theirs = (one.rows(one.thumbnails)["summary"] for one in map(ToneStatistics, (source, target)))
    best, is_low = APART, None
    for values, scenery in zip(theirs.T, ours.std(axis=0), strict=True):
        ordered = np.sort(values)
        for cut in range(least, len(values) - least + 1):
            low, high = ordered[:cut], ordered[cut:]
            within = np.sqrt((low.var() * len(low) + high.var() * len(high)) / len(values)) + 0.02
            distance, side = high.mean() - low.mean(), values <= low[-1]
            if distance > max(best * within, BEYOND_SCENERY * scenery) and not _keeps_background(target, side):
                best, is_low = distance / within, side
    if is_low is None:
        return [list(target)]
    return [part for side in (is_low, ~is_low) for part in clusters(source, list(compress(target, side)), depth - 1)]


def _keeps_background(target: Sequence[ImageSample], side: np.ndarray) -> bool:
    """Then the two sides are one camera's view with and without something in it."""
    logs = np.log(np.stack([sample.thumbnail for sample in target]) + np.float32(OFFSET))
    change = np.abs(np.median(logs[side], axis=0) - np.median(logs[~side], axis=0)).max(axis=2)
    return bool(np.median(change[target[0].valid]) < SAME_BACKGROUND)
