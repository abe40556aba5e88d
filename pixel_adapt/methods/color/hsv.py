"""Fit a Gaussian to the target images' mean saturation and value."""

import numpy as np

from pixel_adapt.adapters.color.hsv import HsvAdapter, features
from pixel_adapt.methods.color.thumbnails import read_thumbnails
from pixel_adapt.methods.task import FitTask, NoSettings


def fit_hsv(task: FitTask) -> HsvAdapter:
    task.settings({"default": NoSettings()})
    _, target = read_thumbnails(task)
    points = np.stack([features(small) for small in target])
    return HsvAdapter(points.mean(axis=0), np.cov(points.T, bias=True))
