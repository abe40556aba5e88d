"""Choosing a torch device."""

import re

from pixel_adapt.errors import InputError


def choose_device(name: str, index: int | None = None) -> str:
    """`auto` is CUDA where there is one. A bare `cuda` gets `index`, or else this process's current device."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d{1,3})?", name):
        raise InputError(f"Unknown device '{name}'. Choose auto, cpu, cuda or cuda:N.")
    import torch

    count = 0 if name == "cpu" else torch.cuda.device_count()
    if name == "cpu" or (name == "auto" and not count):
        return "cpu"
    if ":" in name:
        index = int(name.removeprefix("cuda:"))
    if (index or 0) >= count:
        raise InputError(f"There is no device {name}: torch sees {count} CUDA devices. Choose another, or cpu.")
    return f"cuda:{torch.cuda.current_device() if index is None else index}"
