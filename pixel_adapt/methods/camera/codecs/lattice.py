"""JPEG's tables from decoded pixels: their DCT coefficients sit on the multiples of the quantisation steps."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from pixel_adapt.adapters.jpeg_transforms import BLOCK_DCT, RGB_TO_YCC
from pixel_adapt.adapters.stages.jpeg import standard_tables

BINS_PER_LEVEL = 4
MAX_COEFFICIENT = 512
# How far coefficients lie from the lattice, as (share, σ): rounded pixels, then clipped ones. The rest lie anywhere.
SCATTER = ((0.6, 0.45), (0.25, 2.0))
MIN_EVIDENCE = 30.0  # log-likelihood ratio at which one image counts as coded
MIN_STEP_EVIDENCE = 10.0  # and at which one step counts as seen
CHROMA_STRIDES = {420: (2, 2), 422: (1, 2), 440: (2, 1), 444: (1, 1)}
# A decoder's chroma interpolation, then a mean of two, is the filter (1, 6, 1) / 8. This undoes it.
_UNDO_INTERPOLATION = (2**0.5 * (8**0.5 - 3) ** np.abs(np.arange(-4, 5))).astype(np.float32)

Evidence = np.ndarray
"""64×255: for each coefficient and each step less 1, the log-likelihood ratio of that lattice to none."""


def luma_evidence(crops: Sequence[np.ndarray]) -> Evidence:
    return _evidence([crop.astype(np.float32) @ RGB_TO_YCC[0] - 128 for crop in crops])


def chroma_evidence(crops: Sequence[np.ndarray], subsampling: int) -> Evidence:
    down, across = CHROMA_STRIDES[subsampling]
    kernels = [_UNDO_INTERPOLATION if stride > 1 else np.ones(1, np.float32) for stride in (across, down)]
    planes = []
    for crop in crops:
        for weights in RGB_TO_YCC[1:]:
            plane = cv2.resize(crop.astype(np.float32) @ weights, None, None, 1 / across, 1 / down, cv2.INTER_AREA)
            planes.append(cv2.sepFilter2D(plane, -1, kernels[0], kernels[1]))
    return _evidence(planes)


def evidence_by_quality(evidence: Evidence) -> np.ndarray:
    """For the standard luma tables of qualities 1 to 100."""
    return evidence[np.arange(1, 64), standard_tables()[:, 1:64] - 1].sum(axis=1)


def evidence_for_any_table(evidence: Evidence) -> float:
    best = evidence[1:].max(axis=1)
    return float(best[best > MIN_STEP_EVIDENCE].sum())


def best_table(evidence: Evidence) -> list[int]:
    """A coefficient that is always 0 shows no step. It gets a little more than any seen at a lower frequency."""
    steps = np.where(evidence.max(axis=1) > MIN_STEP_EVIDENCE, evidence.argmax(axis=1) + 1, 0).reshape(8, 8)
    lower = np.maximum.accumulate(np.maximum.accumulate(steps, axis=0), axis=1)
    fallback = np.where(lower, lower * 1.1, steps[steps > 0].min() if steps.any() else 255)
    return np.where(steps, steps, fallback).clip(1, 255).astype(int).ravel().tolist()


def _evidence(planes: list[np.ndarray]) -> Evidence:
    def blocks(plane: np.ndarray) -> np.ndarray:
        rows, columns = (side // 8 for side in plane.shape)
        return plane[: 8 * rows, : 8 * columns].reshape(rows, 8, columns, 8).swapaxes(1, 2).reshape(-1, 64)

    bins = MAX_COEFFICIENT * BINS_PER_LEVEL
    coefficients = np.concatenate([blocks(plane) for plane in planes]) @ BLOCK_DCT.T
    magnitudes = np.minimum(np.abs(coefficients) * BINS_PER_LEVEL + 0.5, bins - 1).astype(np.intp)
    counts = np.bincount((magnitudes + np.arange(64) * bins).ravel(), minlength=64 * bins).reshape(64, bins)
    counts = counts.astype(np.float32)
    # A flat area repeats one DC value, which would vouch for any lattice through it.
    counts[0] = np.sqrt(counts[0])
    return counts @ _log_ratios().T


@cache
def _log_ratios() -> np.ndarray:
    """(step - 1, magnitude bin): the log of the density near that step's lattice over a flat density."""
    ratios = np.zeros((255, MAX_COEFFICIENT * BINS_PER_LEVEL), np.float32)
    for step in range(2, 256):
        offset = np.arange(step * BINS_PER_LEVEL) / BINS_PER_LEVEL + step * np.arange(-4, 4)[:, None]
        ratio = 1 - sum(share for share, _ in SCATTER)
        for share, sigma in SCATTER:
            ratio += share * step * np.exp(-0.5 * (offset / sigma) ** 2).sum(axis=0) / (sigma * 2.5066)
        # Zero is on every lattice, and the last bin holds all larger values: neither is evidence.
        # The rest spans whole periods, so a density that merely falls with magnitude does not look like a lattice.
        informative = np.s_[step * BINS_PER_LEVEL // 2 : -1]
        ratios[step - 1, informative] = np.resize(np.log(ratio), ratios.shape[1])[informative]
    return ratios
