"""Panoptic quality, from Kirillov et al., "Panoptic Segmentation", CVPR 2019, section 4."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from pixel_adapt.metrics.bootstrap import image_weights, stored

Segments = tuple[np.ndarray, Mapping[int, int]]
"""An image of segment ids, and each id's class number. A pixel with another id is void."""


def match_segments(truth: Segments, predicted: Segments, crowds: Collection[int], class_count: int) -> np.ndarray:
    """For each class: the summed IoU of its matches, their number, and the segments on both sides that have none."""
    (rows, true_classes), (columns, found_classes) = _numbered(truth), _numbered(predicted)
    shape = len(true_classes) + 1, len(found_classes) + 1  # the last row and column are void
    overlap = np.bincount((rows * shape[1] + columns).ravel(), minlength=shape[0] * shape[1]).reshape(shape)
    shared, in_void = overlap[:-1, :-1], overlap[-1, :-1]
    true_areas, found_areas = overlap[:-1].sum(axis=1), overlap[:, :-1].sum(axis=0)
    iou = shared / (true_areas[:, None] + found_areas - in_void - shared).clip(1)
    is_alike, is_crowd = true_classes[:, None] == found_classes, np.isin(list(truth[1]), list(crowds))
    is_match = is_alike & (iou > 0.5) & ~is_crowd[:, None]
    is_missed = ~is_match.any(axis=1) & ~is_crowd & (true_areas > 0)
    # A segment that lies mostly on void, or on a crowd of its class, is not an error.
    excused = in_void + (shared * is_alike)[is_crowd].sum(axis=0)
    is_wrong = ~is_match.any(axis=0) & (excused <= found_areas / 2) & (found_areas > 0)
    matched, unmatched = true_classes[is_match.nonzero()[0]], np.r_[true_classes[is_missed], found_classes[is_wrong]]
    parts = (matched, iou[is_match]), (matched, None), (unmatched, None)
    return np.stack([np.bincount(classes, weights, class_count) for classes, weights in parts])


def panoptic_scores(matches: Sequence[np.ndarray], classes: Sequence[str]) -> dict[str, Any]:
    """In percent, from each image's `match_segments`. A class that is neither present nor predicted is left out."""
    weights = np.vstack([np.ones(len(matches)), image_weights(len(matches))])
    iou, matched, unmatched = np.tensordot(weights, np.array(matches), 1).swapaxes(0, 1)
    segments = (matched + unmatched / 2).clip(1e-9)
    figures = {"PQ": 100 * iou / segments, "SQ": 100 * iou / matched.clip(1), "RQ": 100 * matched / segments}
    is_seen = matched + unmatched > 0
    means = {name: values.sum(axis=1) / is_seen.sum(axis=1).clip(1) for name, values in figures.items()}
    return {
        "metric": "Panoptic quality",
        "main": "PQ",
        **{name: float(values[0]) for name, values in means.items()},
        "classes": {classes[n]: {key: float(figures[key][0, n]) for key in figures} for n in is_seen[0].nonzero()[0]},
        "resampled": stored(means["PQ"][1:]),
    }


def _numbered(segments: Segments) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's place in the list of segments, and the class at each place."""
    image, classes = segments
    ids, inverse = np.unique(image, return_inverse=True)
    places = {segment: place for place, segment in enumerate(classes)}
    numbers = np.array([places.get(segment, len(places)) for segment in ids.tolist()])
    return numbers[inverse.ravel()], np.array(list(classes.values()), int)
