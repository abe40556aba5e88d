"""Fit an adapter by a named method."""

import operator
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.errors import InputError
from pixel_adapt.io.settings import checked_number, read_settings
from pixel_adapt.methods.registry import DEFAULT_METHOD, method_function
from pixel_adapt.methods.task import FitTask
from pixel_adapt.version import __version__

Images = str | os.PathLike[str] | Sequence[np.ndarray]


def fit(
    source: Images,
    target: Images,
    method: str = DEFAULT_METHOD,
    *,
    seed: int = 0,
    source_labels: Images | None = None,
    target_mask: str | os.PathLike[str] | np.ndarray | None = None,
    preset: str | os.PathLike[str] = "default",
    settings: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    device: str = "auto",
    work_dir: str | os.PathLike[str] | None = None,
    distributed: bool = False,
) -> Adapter:
    """Learn to make `source` images look like `target` images. The two need not show the same scenes.

    Each is a folder, searched recursively, or a sequence of RGB uint8 arrays. `source_labels` are the source's
    class masks, likewise, for the methods that use them. `target_mask` is black where target pixels do not count.

    `preset` is a name, or a YAML file of changes to the default one, and `settings` change it further. The rest serve
    the methods that train: a time budget, a torch device, where checkpoints and pictures go in place of the cache,
    and whether all of torchrun's processes are making this call.
    """
    started = time.perf_counter()
    fit_method = method_function(method)
    preset, changes = resolve_preset(preset, settings)
    seed = operator.index(seed)
    images, labels = _labeled(source, source_labels)
    task = FitTask(
        images,
        as_images(target, "target"),
        seed % 2**64,
        labels,
        as_region(target_mask),
        preset,
        changes,
        None if minutes is None else checked_number("minutes", minutes, 0.001, 1e6),
        device,
        distributed,
        None if work_dir is None else Path(work_dir).expanduser(),
    )
    adapter = fit_method(task)
    adapter.method = method
    adapter.fitting = {
        "seed": seed,
        "preset": preset,
        **({"settings": changes} if changes else {}),
        "source_images": len(task.source),
        "target_images": len(task.target),
        "seconds": round(time.perf_counter() - started, 1),
        "version": __version__,
        **(adapter.fitting or {}),
    }
    return adapter


def resolve_preset(preset: str | os.PathLike[str], settings: Mapping[str, Any] | None) -> tuple[str, dict[str, Any]]:
    """The preset's name, and all changes to it."""
    if isinstance(preset, str) and not preset.lower().endswith((".yaml", ".yml")):
        return preset, dict(settings or {})
    return "default", read_settings(Path(preset).expanduser()) | dict(settings or {})


def as_images(images: Images, role: str) -> Sequence[np.ndarray]:
    from pixel_adapt.io.image_sets import ImageFiles, find_images

    if isinstance(images, str | os.PathLike):
        return ImageFiles(find_images(Path(images).expanduser(), f"The {role} folder"))
    if not len(images):
        raise InputError(f"The {role} holds no images. Pass a folder or a sequence of RGB uint8 arrays.")
    return images


def _labeled(images: Images, labels: Images | None) -> tuple[Sequence[np.ndarray], Sequence[np.ndarray] | None]:
    from pixel_adapt.io.class_masks import labeled_folder

    if not isinstance(labels, str | os.PathLike):
        found = as_images(images, "source")
        if labels is not None and len(labels) != len(found):
            raise InputError(f"There are {len(found)} source images but {len(labels)} masks. Give one for each.")
        return found, labels
    if not isinstance(images, str | os.PathLike):
        raise InputError("A folder of source labels is matched by file name, so the source must be a folder too.")
    return labeled_folder(Path(images).expanduser(), Path(labels).expanduser())


def as_region(mask: str | os.PathLike[str] | np.ndarray | None) -> np.ndarray | None:
    from pixel_adapt.io.masks import read_valid_region

    if isinstance(mask, str | os.PathLike):
        return read_valid_region(Path(mask).expanduser())
    return None if mask is None else np.asarray(mask) > 0
