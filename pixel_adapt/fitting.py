"""Fit an adapter by a named method."""

import operator
import os
import pkgutil
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pixel_adapt.adapter import Adapter
from pixel_adapt.errors import InputError
from pixel_adapt.methods import DEFAULT_METHOD, FitMethod, FitTask, method_entry
from pixel_adapt.version import __version__

Images = str | os.PathLike[str] | Sequence[np.ndarray]


def fit(source: Images, target: Images, method: str = DEFAULT_METHOD, *, seed: int = 0) -> Adapter:
    """Learn to make `source` images look like `target` images. The two need not show the same scenes.

    Each is a folder, searched recursively, or a sequence of RGB uint8 arrays.
    """
    started = time.perf_counter()
    fit_method: FitMethod = pkgutil.resolve_name(method_entry(method))
    seed = operator.index(seed)
    task = FitTask(_images(source, "source"), _images(target, "target"), seed % 2**64)
    adapter = fit_method(task)
    adapter.method = method
    adapter.fitting = {
        "seed": seed,
        "source_images": len(task.source),
        "target_images": len(task.target),
        "seconds": round(time.perf_counter() - started, 1),
        "version": __version__,
        **(adapter.fitting or {}),
    }
    return adapter


def _images(images: Images, role: str) -> Sequence[np.ndarray]:
    from pixel_adapt.files.image_sets import ImageFiles, find_images

    if isinstance(images, str | os.PathLike):
        return ImageFiles(find_images(Path(images).expanduser(), f"The {role} folder"))
    if not len(images):
        raise InputError(f"The {role} holds no images. Pass a folder or a sequence of RGB uint8 arrays.")
    return images
