"""Scores of class masks, over all pixels of a set."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixel_adapt.errors import InputError, first_few
from pixel_adapt.metrics.bootstrap import image_weights, stored


def confusion(truth: np.ndarray, predicted: np.ndarray, class_count: int) -> np.ndarray:
    """Pixel counts, with true classes in rows."""
    if truth.size and truth.max() >= class_count:
        raise InputError(f"A mask has the labels {first_few(np.unique(truth))}, but there are {class_count} classes.")
    pairs = truth.astype(np.int64).ravel() * class_count + predicted.ravel()
    return np.bincount(pairs, minlength=class_count**2).reshape(class_count, class_count)


def segmentation_scores(counts: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """In percent. A class that is neither present nor predicted is left out; any other 0/0 counts as 0."""
    hits, true, predicted = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    if not true.any():
        raise InputError("Every pixel of the test set is ignored, so there is nothing to score. Check its masks.")
    denominators = {
        "IoU": true + predicted - hits,
        "precision": predicted,
        "recall": true,
        "F-score": (true + predicted) / 2,
    }
    figures = {name: 100 * hits / np.where(below, below, 1) for name, below in denominators.items()}
    seen = np.flatnonzero(true + predicted)
    means = {
        ("mIoU" if name == "IoU" else f"mean {name}"): float(values[seen].mean()) for name, values in figures.items()
    }
    by_class = {classes[n]: {name: float(values[n]) for name, values in figures.items()} for n in seen}
    return {"metric": "Segmentation", "main": "mIoU", **means, "classes": by_class}


def scores_of_images(confusions: Sequence[np.ndarray], classes: Sequence[str]) -> dict[str, Any]:
    """The form of a run record."""
    counts = np.array(confusions)
    resampled = stored(resampled_miou(counts, image_weights(len(counts))))
    return segmentation_scores(counts.sum(axis=0), classes) | {"resampled": resampled}


def resampled_miou(counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """From each image's confusion counts, for each row of weights on the images."""
    hits = counts.diagonal(axis1=1, axis2=2)
    hits, unions = weights @ hits, weights @ (counts.sum(axis=1) + counts.sum(axis=2) - hits)
    return 100 * (hits / unions.clip(1)).sum(axis=1) / (unions > 0).sum(axis=1).clip(1)
