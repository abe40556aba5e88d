"""Mixed precision that works alike on CUDA and on a CPU."""

from typing import Any

import torch

from pixel_adapt.errors import InputError

MAX_SKIPPED_STEPS = 20


def grad_scaler(device_type: str, **options: Any) -> Any:
    """PyTorch's loss scaler for this kind of device."""
    if torch.__version__ >= "2.3":
        return torch.amp.GradScaler(device_type, **options)
    if device_type == "cpu":
        raise InputError("Loss scaling on a CPU needs PyTorch 2.3 or later. Use a GPU, or train in fp32.")
    return torch.cuda.amp.GradScaler(**options)


def has_diverged(non_finite_steps: int, has_scaler: bool, is_last_step: bool) -> bool:
    """Whether so many steps in a row with a non-finite loss mean that training has failed.

    A loss scaler skips such a step, so one overflow does no harm. Without a scaler, the first one ruins the weights.
    """
    return non_finite_steps >= (1 if not has_scaler else 2 if is_last_step else MAX_SKIPPED_STEPS)
