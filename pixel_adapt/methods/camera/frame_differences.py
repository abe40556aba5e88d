"""A fixed camera's noise, from the differences between its frames.

Noise is measured in flat areas. In a view that has none, such as gravel, the scene's texture passes for noise.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from pixel_adapt.metrics.image_samples import ImageSample

FLATTER = 0.5  # the share of a patch's roughness that a difference must stay below, or it shows nothing new
FROZEN = 0.3  # the share of equal values at which the codec or a copy has kept the noise from changing
BACKGROUND = 12  # σ in pixels


def with_flat_patches(samples: Sequence[ImageSample]) -> list[ImageSample]:
    """Each frame's flattest patch, with the scene's texture taken out where another frame of that view allows it."""
    flattened = []
    for index, sample in enumerate(samples):
        pixels, flattest = list(sample.patches.pixels), min(1, len(sample.patches.pixels) - 1)
        others = (
            patch
            for other in (*samples[index + 1 :], *samples[:index])
            for patch, position in zip(other.patches.pixels, other.patches.positions, strict=True)
            if other.scene == sample.scene and position == sample.patches.positions[flattest]
        )
        if (other := next(others, None)) is not None and other.shape == pixels[flattest].shape:
            pixels[flattest] = _noise_on_background(pixels[flattest], other)
        flattened.append(replace(sample, patches=replace(sample.patches, pixels=pixels)))
    return flattened


def _noise_on_background(patch: np.ndarray, other: np.ndarray) -> np.ndarray:
    noise = (patch.astype(np.float32) - other) / np.float32(2**0.5)
    if (noise == 0).mean() > FROZEN or _roughness(noise) > FLATTER * _roughness(patch.astype(np.float32)):
        return patch
    return np.rint(noise + cv2.GaussianBlur(patch - noise, (0, 0), BACKGROUND)).clip(0, 255).astype(np.uint8)


def _roughness(patch: np.ndarray) -> float:
    """Of its flatter parts."""
    steps = np.square(patch[2:, 2:] - patch[:-2, :-2]).mean(axis=2)
    return float(np.quantile(cv2.resize(steps, None, None, 1 / 16, 1 / 16, cv2.INTER_AREA), 0.15))
