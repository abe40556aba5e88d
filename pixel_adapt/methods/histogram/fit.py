"""Keep the target images' histograms."""

import numpy as np

from pixel_adapt.methods import FitTask, NoSettings
from pixel_adapt.methods.histogram.adapter import MatchedHistogram, channel_quantiles
from pixel_adapt.methods.thumbnails import read_thumbnails


def fit_histogram(task: FitTask) -> MatchedHistogram:
    task.settings({"default": NoSettings()})
    _, target = read_thumbnails(task)
    return MatchedHistogram(np.stack([channel_quantiles(small) for small in target]))
