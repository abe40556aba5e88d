"""Fit an adapter by a named method."""

import operator
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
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
    target: Images | Sequence[Images],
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
    """Learn to make source images look like target images. The two need not show the same scenes.

    Args:
        source: Images like those that you train on: a folder, which is searched recursively, a video, or a sequence
            of RGB uint8 arrays.
        target: Unlabelled footage from the camera, in the same forms. A folder may hold videos. With a list of
            paths, each is fitted on its own, and the adapter draws one of them for each image.
        method: `auto`, `camera`, `color-plus`, `compact`, `cyclegan`, `cut`, `color`, `hsv` or `histogram`.
        seed: Decides which images are read, and every draw of the fit.
        source_labels: The source's class masks, as a folder or as arrays. Only `color-plus` uses them.
        target_mask: An image or array of the target's size that is black where its pixels do not count.
        preset: The name of one of the method's presets, or a YAML file of changes to the default one.
        settings: Further changes to the preset.
        minutes: A time budget, for the methods that train.
        device: The torch device on which they train: `auto`, `cpu`, `cuda` or `cuda:N`.
        work_dir: Where their checkpoints and pictures go, in place of the cache.
        distributed: Whether all processes of `torchrun` are making this call.

    Returns:
        The adapter. Its `fitting` says how it was fitted and, for `auto`, holds the verdict as `note`.

    Raises:
        InputError: If a path, an image or a setting is wrong.
        FitFailed: If a method that trains diverges or damages the images.

    Example:
        >>> import pixel_adapt
        >>> from pixel_adapt.synthetic.streets.render import render_street
        >>> streets = [render_street(seed, 128, 256)[0] for seed in range(8)]
        >>> footage = [pixel_adapt.load("jpeg:20")(street) for street in streets[4:]]
        >>> pixel_adapt.fit(streets[:4], footage).describe()
        'JPEG quality 20'
    """
    started = time.perf_counter()
    fit_method = method_function(method)
    preset, changes = resolve_preset(preset, settings)
    seed = operator.index(seed)
    images, labels = _labeled(source, source_labels)
    targets = as_targets(target)
    task = FitTask(
        images,
        targets[0],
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
    adapter = _mixed([fit_method(replace(task, target=one)) for one in targets])
    adapter.method = method
    adapter.fitting = {
        "seed": seed,
        "preset": preset,
        **({"settings": changes} if changes else {}),
        "source_images": len(task.source),
        "target_images": sum(map(len, targets)),
        "seconds": round(time.perf_counter() - started, 1),
        "version": __version__,
        **(adapter.fitting or {}),
    }
    return adapter


def _mixed(adapters: list[Adapter]) -> Adapter:
    from pixel_adapt.adapters.mixture import mix

    if len(adapters) == 1:
        return adapters[0]
    fits = [dict(adapter.fitting or {}) for adapter in adapters]
    notes = [f"Target {number}: {note}" for number, one in enumerate(fits, 1) if (note := one.pop("note", None))]
    mixture = mix((adapter, 1) for adapter in adapters)
    mixture.fitting = {f"target_{number}": one for number, one in enumerate(fits, 1)} | {
        "gap_left": round(float(np.mean([one.get("gap_left", 0) for one in fits])), 2),
        "note": " ".join(notes) or None,
    }
    return mixture


def resolve_preset(preset: str | os.PathLike[str], settings: Mapping[str, Any] | None) -> tuple[str, dict[str, Any]]:
    """The preset's name, and all changes to it."""
    if isinstance(preset, str) and not preset.lower().endswith((".yaml", ".yml")):
        return preset, dict(settings or {})
    return "default", read_settings(Path(preset).expanduser()) | dict(settings or {})


def as_targets(target: Any) -> list[Sequence[np.ndarray]]:
    """One set of images, or one for each item of a list of paths or of sets."""
    from pixel_adapt.io.image_sets import ImageFiles

    is_several = isinstance(target, list | tuple) and target and isinstance(target[0], str | os.PathLike | ImageFiles)
    return [as_images(one, "target") for one in (target if is_several else [target])]


def as_images(images: Images, role: str) -> Sequence[np.ndarray]:
    from pixel_adapt.io.image_sets import ImageFiles, find_footage

    if isinstance(images, str | os.PathLike):
        return ImageFiles(find_footage(Path(images).expanduser(), f"The {role} folder"))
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
