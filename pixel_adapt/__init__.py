"""Learn what a camera does from unlabelled images, and apply that to labelled ones."""

import os

# Some OpenCV builds turn on dynamic OpenMP threads at import, after which torch's backward() can hang.
os.environ.setdefault("OPENCV_FOR_OPENMP_DYNAMIC_DISABLE", "1")

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.loading import load
from pixel_adapt.errors import InputError
from pixel_adapt.methods.fitting import fit
from pixel_adapt.models.calibration import calibrate
from pixel_adapt.version import __version__

__all__ = ["Adapter", "InputError", "__version__", "calibrate", "fit", "load"]
