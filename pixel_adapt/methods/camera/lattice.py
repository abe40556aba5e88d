"""JPEG quality from decoded pixels: their DCT coefficients sit on the multiples of the quantisation steps."""

import io
from functools import cache

import numpy as np
from PIL import Image, JpegImagePlugin

from pixel_adapt.methods.camera.crops import Crops
from pixel_adapt.parallel import map_in_threads

QUALITIES = np.arange(1, 101)
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
BINS_PER_LEVEL = 4
MAX_COEFFICIENT = 512
# How far coefficients lie from the lattice, as (share, σ): rounded pixels, then clipped ones. The rest lie anywhere.
SCATTER = ((0.6, 0.45), (0.25, 2.0))
MIN_EVIDENCE = 30.0  # log-likelihood ratio at which one image counts as coded


def jpeg_quality(sample: list[Crops]) -> int | None:
    """The quality that explains the images best, or None if fewer than half of them show a lattice."""
    _log_ratios()
    evidence = np.stack(list(map_in_threads(_evidence, sample)))
    strongest = evidence.max(axis=1, keepdims=True)
    coded = strongest[:, 0] > MIN_EVIDENCE
    if coded.mean() < 0.5:
        return None
    votes = (evidence[coded].clip(0) / strongest[coded]).sum(axis=0)
    return int(QUALITIES[votes.argmax()])


def _evidence(crops: Crops) -> np.ndarray:
    """For each quality, the log-likelihood ratio of its lattice to none."""
    luma = np.concatenate(crops).astype(np.float32) @ LUMA
    blocks = luma.reshape(-1, 8, luma.shape[1] // 8, 8).swapaxes(1, 2).reshape(-1, 64)
    bins = MAX_COEFFICIENT * BINS_PER_LEVEL
    magnitudes = np.rint(np.abs(blocks @ _dct_basis()) * BINS_PER_LEVEL).astype(np.intp).clip(max=bins - 1)
    counts = np.bincount((magnitudes + np.arange(64) * bins).ravel(), minlength=64 * bins).reshape(64, bins)
    by_step = counts.astype(np.float32) @ _log_ratios().T
    # The DC term is left out: a flat area repeats one value, which would vouch for any lattice through it.
    return by_step[np.arange(1, 64), _luma_steps()[:, 1:] - 1].sum(axis=1)


@cache
def _dct_basis() -> np.ndarray:
    frequency, position = np.mgrid[:8, :8]
    basis = np.cos(np.pi * (position + 0.5) * frequency / 8) * np.where(frequency, 0.5, 8**-0.5)
    return np.kron(basis, basis).T.astype(np.float32)


@cache
def _luma_steps() -> np.ndarray:
    """The encoder's own luma table for each quality, in row-major order."""
    tables = []
    for quality in QUALITIES:
        coded = io.BytesIO()
        Image.new("L", (8, 8)).save(coded, "JPEG", quality=int(quality))
        coded.seek(0)
        tables.append(JpegImagePlugin.JpegImageFile(coded).quantization[0])
    return np.array(tables)


@cache
def _log_ratios() -> np.ndarray:
    """(step - 1, magnitude bin): the log of the density near that step's lattice over a flat density."""
    steps = np.arange(1, 256)[:, None]
    magnitude = np.arange(MAX_COEFFICIENT * BINS_PER_LEVEL) / BINS_PER_LEVEL
    offset = (magnitude + steps / 2) % steps - steps / 2
    ratio = np.full(offset.shape, 1 - sum(share for share, _ in SCATTER))
    for share, sigma in SCATTER:
        for neighbour in range(-3, 4):
            ratio += share * steps * np.exp(-0.5 * ((offset + neighbour * steps) / sigma) ** 2) / (sigma * 2.5066)
    # Zero is on every lattice, and the last bin holds all larger values: neither is evidence.
    # The rest spans whole periods, so a density that merely falls with magnitude does not look like a lattice.
    informative = (magnitude >= steps / 2) & (magnitude < magnitude[-1]) & (steps > 1)
    return np.where(informative, np.log(ratio), 0).astype(np.float32)
