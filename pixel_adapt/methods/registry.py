"""The fitting methods by name."""

import pkgutil
from collections.abc import Callable

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.methods.task import FitTask

# Functions are named, not imported, so that applying an adapter never imports the code that fits one.
METHODS = {
    "auto": "pixel_adapt.methods.auto.fit:fit_auto",
    "camera": "pixel_adapt.methods.camera.fit:fit_camera",
    "cyclegan": "pixel_adapt.methods.gan.cyclegan:fit_cyclegan",
    "cut": "pixel_adapt.methods.gan.cut:fit_cut",
    "compact": "pixel_adapt.methods.gan.compact:fit_compact",
    "color": "pixel_adapt.methods.color.color_gan:fit_color",
    "color-plus": "pixel_adapt.methods.color.color_plus:fit_color_plus",
    "histogram": "pixel_adapt.methods.color.histogram:fit_histogram",
    "hsv": "pixel_adapt.methods.color.hsv:fit_hsv",
}
DEFAULT_METHOD = "auto"


FitMethod = Callable[[FitTask], Adapter]


def method_entry(name: str) -> str:
    if name not in METHODS:
        raise unknown_name("method", name, METHODS)
    return METHODS[name]


def method_function(name: str) -> FitMethod:
    try:
        return pkgutil.resolve_name(method_entry(name))
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise InputError(f"The {name} method needs PyTorch. Install it with: pip install torch") from error
