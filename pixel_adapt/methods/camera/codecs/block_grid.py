"""A block grid that was moved or stretched after coding, by cropping or resizing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from pixel_adapt.metrics.image_samples import GRID, ImageSample

BLOCK = 8
PERIODS = (4.5, 33)  # pixels. Shorter ones are too faint to matter.
BORDER_EXCESS = 1.005
FREQUENCIES = 2048
PROMINENCE = 2.5  # a peak's power over its surroundings', on average over crops
CHANCE_PROMINENCE = 5.0  # its logarithm in a single profile: 4σ
IMAGES = 24


def shows_blocks(samples: Sequence[ImageSample]) -> bool:
    """Whether pixels bend more at the borders of 8×8 blocks than inside. This is quick, and coding again is not."""
    excess = []
    for sample in samples:
        profiles = [_profile(crop, axis, 2) for crop in sample.crops.pixels[:2] for axis in (0, 1)]
        bends = np.mean([[profile[phase::BLOCK].mean() for phase in range(BLOCK)] for profile in profiles], axis=0)
        excess.append((bends[6:].mean() + 1e-6) / (bends[[0, 1, 4, 5]].mean() + 1e-6))
    return bool(np.median(excess) > BORDER_EXCESS)


def realigned(samples: Sequence[ImageSample]) -> list[ImageSample]:
    """Each image's crops, cut so that they start where its steps are largest."""
    aligned = []
    for sample in samples:
        if min(sample.crops.pixels[0].shape[:2]) < 3 * GRID:
            return list(samples)
        profiles = [np.mean([_profile(crop, axis, 1) for crop in sample.crops.pixels], axis=0) for axis in (0, 1)]
        top, left = (np.argmax([p[phase::BLOCK].mean() for phase in range(BLOCK)]) + 1 for p in profiles)
        cut = [crop[top : top - GRID, left : left - GRID] for crop in sample.crops.pixels]
        aligned.append(replace(sample, crops=replace(sample.crops, pixels=cut)))
    return aligned


def coding_scale(samples: Sequence[ImageSample], source: Sequence[ImageSample]) -> float | None:
    """The size at which the images were coded over their present size, if they show stretched blocks."""
    target_peaks, source_peaks = _prominence(samples), _prominence(source)
    frequency = np.fft.rfftfreq(FREQUENCIES)
    candidates = np.flatnonzero((frequency > 1 / PERIODS[1]) & (frequency < 1 / PERIODS[0]))
    peaks = (target_peaks / source_peaks.clip(1))[candidates]
    profiles = 2 * sum(len(sample.crops.pixels) for sample in samples[:IMAGES])
    if peaks.max() < max(PROMINENCE, np.exp(CHANCE_PROMINENCE / profiles**0.5)):
        return None
    # Blocks show at every multiple of their frequency, so the first strong peak is theirs.
    first = np.argmax(peaks > max(PROMINENCE * 0.7, peaks.max() ** 0.4))
    scale = BLOCK * frequency[candidates[first + peaks[first : first + 12].argmax()]]
    return round(float(scale), 2) if abs(np.log(scale)) > 0.05 else None


def _prominence(samples: Sequence[ImageSample]) -> np.ndarray:
    spectra = []
    for crop in (crop for sample in samples[:IMAGES] for crop in sample.crops.pixels):
        for axis in (0, 1):
            profile = _profile(crop, axis, 2)
            power = np.abs(np.fft.rfft((profile - profile.mean()) * np.hanning(len(profile)), FREQUENCIES)) ** 2
            spectra.append(np.log(power + 1e-3))
    mean = np.mean(spectra, axis=0)
    return np.exp(mean - median_filter(mean, 101))


def _profile(crop: np.ndarray, axis: int, order: int) -> np.ndarray:
    """The size of differences along an axis, on a scale where the scene's edges count little."""
    return np.log1p(np.abs(np.diff(crop[..., 1].astype(np.float32), order, axis))).mean(axis=1 - axis)
