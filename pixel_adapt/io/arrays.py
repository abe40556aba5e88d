"""Checking an image that is given as an array."""

import numpy as np

from pixel_adapt.errors import InputError


def check_image(image: np.ndarray) -> np.ndarray:
    if not isinstance(image, np.ndarray):
        raise InputError(f"An adapter takes a NumPy array, not {type(image).__name__}. Use np.asarray(image).")
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise InputError(f"An adapter takes RGB uint8 of shape H×W×3, not {image.dtype} of shape {image.shape}.")
    return image
