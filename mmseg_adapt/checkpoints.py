"""Checkpoints that load on any torch without running code.

MMEngine pickles its log buffers and NumPy values into them, which torch 2.6 and later refuse by default. Turning
that safety off would let any downloaded file run code, so everything but tensors and plain values is dropped instead.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmengine.runner.checkpoint import CheckpointLoader
from mmseg.registry import HOOKS

from pixel_adapt.io.atomic import atomic_path
from pixel_adapt.io.pretrained import PREFIX, timm_weights
from pixel_adapt.io.torch_files import read_torch


def read_checkpoint(filename: str | Path, map_location: Any = None) -> dict[str, Any]:
    """Always onto the CPU. Loading a state dict moves its tensors to where the model is."""
    checkpoint = _plain(read_torch(Path(filename).expanduser()))
    if all(isinstance(value, torch.Tensor) for value in checkpoint.values()):  # a bare state dict
        checkpoint = {"state_dict": checkpoint, "meta": {}}
    # MMEngine runs this entry as Python when it resumes.
    if isinstance(checkpoint.get("meta"), dict):
        checkpoint["meta"].pop("config", None)
    return checkpoint


@CheckpointLoader.register_scheme(PREFIX, force=True)
def _read_timm(filename: str, map_location: Any = None) -> dict[str, Any]:
    """MMSegmentation's ResNet names its tensors as timm's does."""
    return timm_weights(filename)


def _plain(value: Any) -> Any:
    """The same data without log buffers, and with NumPy values as Python's."""
    if isinstance(value, dict):
        for key, item in list(value.items()):
            value[key] = {} if key == "log_scalars" else _plain(item)
        return value
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


@HOOKS.register_module()
class SafeCheckpointHook(Hook):
    """Load MMEngine's checkpoints on any PyTorch, without running code from the file.

    Local files keep their tensors and plain values, and lose all other objects. The checkpoints that the Runner saves
    can be read by ``torch.load(path, weights_only=True)``. ``train-seg`` adds this hook by itself.

    Example:
        >>> custom_hooks = [dict(type="SafeCheckpointHook")]
        >>> checkpoint = {"meta": {"best": np.float64(0.5)}, "message_hub": {}}
        >>> HOOKS.build(custom_hooks[0]).before_save_checkpoint(None, checkpoint)
        >>> type(checkpoint["meta"]["best"])
        <class 'float'>
    """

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
