"""Refining a cloud mask by the colours of its own frame.

A network knows the shapes of clouds, but not where one camera at one hour draws the line between blue and grey. Its
mask is mostly right, so a logistic regression from colour to that mask finds the line, and places every edge on it.
"""

import numpy as np
from scipy.special import expit

SHARE = 0.6  # of the colour model in the result
RIDGE, NEWTON_STEPS, FITTED_PIXELS = 1e-3, 8, 6000


def refined_by_color(image: np.ndarray, cloud_logits: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """New log odds of cloud, H×W. `image` has levels from 0 to 255, in RGB or BGR."""
    red, green, blue = np.moveaxis(image.astype(np.float32) + 1, -1, 0)
    total = red + green + blue
    # Scaled so that one ridge suits all three.
    features = np.dstack([10 * (blue - red) / (blue + red), 15 * (3 * green / total - 1), np.log(total + 12)])
    step = max(1, int(valid.sum()) // FITTED_PIXELS)
    features = np.dstack([features - features[valid][::step].mean(axis=0), np.ones_like(total)])
    weights = _logistic_regression(features[valid][::step], cloud_logits[valid][::step] > 0)
    return (1 - SHARE) * cloud_logits + SHARE * (features @ weights.astype(np.float32))


def _logistic_regression(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    weights, ridge = np.zeros(features.shape[1]), RIDGE * len(labels) * np.eye(features.shape[1])
    for _ in range(NEWTON_STEPS):
        odds = expit(features @ weights)
        hessian = (features.T * (odds * (1 - odds))) @ features + ridge
        weights += np.linalg.solve(hessian, features.T @ (labels - odds) - ridge @ weights)
    return weights
