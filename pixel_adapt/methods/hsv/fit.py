"""Fit a Gaussian to the target images' mean saturation and value."""

import numpy as np

from pixel_adapt.methods import FitTask, NoSettings
from pixel_adapt.methods.hsv.adapter import HsvShift, features
from pixel_adapt.methods.thumbnails import read_thumbnails


def fit_hsv(task: FitTask) -> HsvShift:
    task.settings({"default": NoSettings()})
    _, target = read_thumbnails(task)
    points = np.stack([features(small) for small in target])
    return HsvShift(points.mean(axis=0), np.cov(points.T, bias=True))
