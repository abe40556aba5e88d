"""The fitting methods: one folder and one line in `METHODS` each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pixel_adapt.adapter import Adapter
from pixel_adapt.errors import unknown_name

# Functions are named, not imported, so that applying an adapter never imports the code that fits one.
METHODS = {
    "camera": "pixel_adapt.methods.camera.fit:fit_camera",
}
DEFAULT_METHOD = "camera"


@dataclass(frozen=True)
class FitTask:
    """All that a method may see. The sequences decode an image each time that it is indexed."""

    source: Sequence[np.ndarray]
    target: Sequence[np.ndarray]
    seed: int


FitMethod = Callable[[FitTask], Adapter]


def method_entry(name: str) -> str:
    if name not in METHODS:
        raise unknown_name("method", name, METHODS)
    return METHODS[name]
