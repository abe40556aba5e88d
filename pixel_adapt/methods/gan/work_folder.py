"""What a fit keeps on disk: its checkpoint, its last good adapter, sample pictures and TensorBoard's events."""

import pickle
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pixel_adapt.errors import InputError
from pixel_adapt.io.images import write_png
from pixel_adapt.io.ownership import lock_folder
from pixel_adapt.io.torch_files import save_torch


class WorkFolder:
    """Named by a digest of all that decides the fit, so a checkpoint never meets other images or settings."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint, self.last_good = path / "checkpoint.pt", path / "last_good.safetensors"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        from torch.utils.tensorboard import SummaryWriter

        with lock_folder(self.path, f"The same fit is already running in {self.path}. Wait for it, or stop it."):
            if not self.checkpoint.exists():
                self.last_good.unlink(missing_ok=True)
                for name in ("samples", "tensorboard"):
                    shutil.rmtree(self.path / name, ignore_errors=True)
            with SummaryWriter(self.path / "tensorboard") as self._writer:
                yield

    def read_checkpoint(self) -> dict[str, Any] | None:
        try:
            return torch.load(self.checkpoint, "cpu", weights_only=True) if self.checkpoint.exists() else None
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError) as error:
            raise InputError(f"{self.checkpoint} is damaged. Delete it, and the fit starts anew.") from error

    def write_checkpoint(self, state: Mapping[str, Any]) -> None:
        save_torch(self.checkpoint, state)

    def log_scalars(self, step: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self._writer.add_scalar(name, value, step)

    def log_image(self, step: int, picture: np.ndarray) -> None:
        write_png(self.path / "samples" / f"step_{step:07d}.png", picture)
        self._writer.add_image("samples", np.array(picture), step, dataformats="HWC")
