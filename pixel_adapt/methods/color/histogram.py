"""Keep the target images' histograms."""

import numpy as np

from pixel_adapt.adapters.color.histogram import HistogramAdapter, channel_quantiles
from pixel_adapt.methods.color.thumbnails import read_thumbnails
from pixel_adapt.methods.task import FitTask, NoSettings


def fit_histogram(task: FitTask) -> HistogramAdapter:
    task.settings({"default": NoSettings()})
    _, target = read_thumbnails(task)
    return HistogramAdapter(np.stack([channel_quantiles(small) for small in target]))
