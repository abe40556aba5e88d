"""The fitting methods: one folder and one line in `METHODS` each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pixel_adapt.adapter import Adapter
from pixel_adapt.errors import unknown_name

# Functions are named, not imported, so that applying an adapter never imports the code that fits one.
METHODS = {
    "camera": "pixel_adapt.methods.camera.fit:fit_camera",
    "color": "pixel_adapt.methods.color.fit:fit_color",
    "color-plus": "pixel_adapt.methods.color_plus.fit:fit_color_plus",
    "hsv": "pixel_adapt.methods.hsv.fit:fit_hsv",
}
DEFAULT_METHOD = "camera"

Settings = TypeVar("Settings")


@dataclass(frozen=True)
class FitTask:
    """All that a method may see. The sequences decode an image each time that it is indexed."""

    source: Sequence[np.ndarray]
    target: Sequence[np.ndarray]
    seed: int
    source_labels: Sequence[np.ndarray] | None = None
    """For each source image, H×W class numbers with 255 for none."""
    target_region: np.ndarray | None = None
    """H×W booleans: the pixels of each target image that count."""
    preset: str = "default"

    def settings(self, presets: Mapping[str, Settings]) -> Settings:
        if self.preset not in presets:
            raise unknown_name("preset for this method", self.preset, presets)
        return presets[self.preset]


FitMethod = Callable[[FitTask], Adapter]


def method_entry(name: str) -> str:
    if name not in METHODS:
        raise unknown_name("method", name, METHODS)
    return METHODS[name]
