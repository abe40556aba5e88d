"""Weights and checkpoints that appear whole or not at all."""

import io
from pathlib import Path

import torch

from pixel_adapt.io.atomic import atomic_path


def save_torch(path: Path, state: object) -> None:
    """Through memory, since torch reports a full disk as an error of its own that does not name the cause."""
    torch.save(state, contents := io.BytesIO())
    with atomic_path(path) as partial:
        partial.write_bytes(contents.getbuffer())
