from types import SimpleNamespace

import numpy as np
from PIL import ImageColor

from pixel_adapt.experiments.reports.pictures import class_colors
from pixel_adapt.io.pictures import class_overlay


def test_the_legend_has_the_colours_that_outline_each_class():
    record = SimpleNamespace(host="mmsegmentation", data={"classes": ["sky", "road", "car"]})
    colors = {name: ImageColor.getrgb(color) for name, color in class_colors(record)}
    for number, name in ((1, "road"), (2, "car")):
        drawn = class_overlay(np.zeros((1, 2, 3), np.uint8), np.array([[0, number]], np.uint8))
        assert tuple(drawn[0, 1]) == colors[name]
