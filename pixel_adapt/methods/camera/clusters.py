"""Telling the cameras of one target apart, such as day and night."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from pixel_adapt.methods.camera.statistics.tone import ToneStatistics
from pixel_adapt.metrics.image_samples import ImageSample

MIN_IMAGES, MIN_SHARE, MAX_DEPTH = 4, 0.12, 2
APART = 5.5  # σ within the clusters. The halves of a uniform distribution are 3.5 apart.
BEYOND_SCENERY = 3  # σ between the source's scenes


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
            if (distance := high.mean() - low.mean()) > max(best * within, BEYOND_SCENERY * scenery):
                best, is_low = distance / within, values <= low[-1]
    if is_low is None:
        return [list(target)]
    return [part for side in (is_low, ~is_low) for part in clusters(source, list(compress(target, side)), depth - 1)]
