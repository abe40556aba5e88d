"""Checkpoints that load on any torch without running code.

MMEngine pickles its log buffers and NumPy values into them, which torch 2.6 and later refuse by default. Turning
that safety off would let any downloaded file run code, so everything but tensors and plain values is dropped instead.
"""

import os
import pickle
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmengine.runner.checkpoint import CheckpointLoader
from mmseg.registry import HOOKS

from pixel_adapt import InputError
from pixel_adapt.io.atomic import atomic_path

_ALLOWED = {
    "collections": {"OrderedDict", "Counter"},
    "_codecs": {"encode"},
    "torch._utils": {"_rebuild_tensor", "_rebuild_tensor_v2", "_rebuild_parameter"},
    "numpy": {"dtype", "ndarray"},
    "numpy.core.multiarray": {"scalar", "_reconstruct"},
    "numpy._core.multiarray": {"scalar", "_reconstruct"},
}


class _Dropped:
    """Stands for any other class or function in a pickle, and for whatever calling it would give."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        pass

    __call__ = __setstate__ = __setitem__ = append = extend = __init__


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        is_storage = module == "torch" and name.isalnum() and name.endswith("Storage")
        return super().find_class(module, name) if is_storage or name in _ALLOWED.get(module, ()) else _Dropped


_PICKLE = SimpleNamespace(
    __name__=__name__, Unpickler=_Unpickler, load=lambda file, **options: _Unpickler(file, **options).load()
)


def read_checkpoint(filename: str | Path, map_location: Any = "cpu") -> dict[str, Any]:
    path = Path(filename).expanduser()
    if not path.is_file():
        raise InputError(f"There is no checkpoint at {path}. Check the path.")
    try:
        checkpoint = _plain(torch.load(os.fspath(path), map_location, pickle_module=_PICKLE, weights_only=False))
        # MMEngine runs this entry as Python when it resumes.
        checkpoint.get("meta", {}).pop("config", None)
    except Exception as error:  # unpickling a damaged file can raise anything
        raise InputError(
            f"{path} cannot be read as a checkpoint ({type(error).__name__}). Give a whole .pth file."
        ) from error
    return checkpoint


def _plain(value: Any) -> Any:
    """The same data without dropped objects and log buffers, and with NumPy values as Python's."""
    if isinstance(value, dict):
        for key, item in list(value.items()):
            value[key] = {} if key == "log_scalars" else _plain(item)
        return value
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return None if isinstance(value, _Dropped) or value is _Dropped else value


@HOOKS.register_module()
class SafeCheckpointHook(Hook):
    """Reads local checkpoints with `read_checkpoint`, and saves ones that plain `torch.load` accepts."""

    def before_run(self, runner: Runner) -> None:
        CheckpointLoader.register_scheme("", read_checkpoint, force=True)

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        for key in ("meta", "message_hub"):
            checkpoint[key] = _plain(checkpoint[key])


class AtomicRunner(Runner):
    """Its checkpoints appear whole or not at all."""

    @master_only
    def save_checkpoint(self, out_dir: str, filename: str, *arguments: Any, **options: Any) -> None:
        with atomic_path(Path(out_dir, filename)) as partial:
            super().save_checkpoint(out_dir, partial.name, *arguments, **options)
