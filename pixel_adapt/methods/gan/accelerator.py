"""Where a fit runs: its device, its precision, and its place among the processes that `torchrun` started."""

import os
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import distributed

from pixel_adapt.errors import InputError
from pixel_adapt.runtime.devices import choose_device
from pixel_adapt.runtime.distributed import join_torchrun

_TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


class Accelerator:
    def __init__(self, device: str, precision: str, shared: bool) -> None:
        """`shared` spreads the fit over torchrun's processes, all of which must then take part."""
        self.size = int(os.environ.get("WORLD_SIZE", 1)) if shared else 1
        self.device = torch.device(choose_device(device, int(os.environ["LOCAL_RANK"]) if self.size > 1 else None))
        is_cuda = self.device.type == "cuda"
        if is_cuda:
            torch.cuda.set_device(self.device)
        if shared:
            join_torchrun(is_cuda)
        self.rank = distributed.get_rank() if self.size > 1 else 0
        if precision == "auto":
            precision = ("bf16" if torch.cuda.get_device_capability()[0] >= 8 else "fp16") if is_cuda else "fp32"
        if precision == "fp16" and not is_cuda:
            raise InputError("precision fp16 needs a CUDA device. Use bf16 or fp32.")
        self.precision = precision
        self.scaler = torch.cuda.amp.GradScaler() if precision == "fp16" else None

    def autocast(self) -> AbstractContextManager[Any]:
        mixed = self.precision != "fp32"
        return torch.autocast(self.device.type, _TYPES[self.precision] if mixed else None, enabled=mixed)

    def optimizer_step(self, optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> None:
        """One step on the mean gradient of all processes. Other networks in the loss get no gradient."""
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        optimizer.zero_grad()
        (self.scaler.scale(loss) if self.scaler else loss).backward(inputs=weights)
        if self.size > 1:
            gradients = [weight.grad for weight in weights if weight.grad is not None]
            total = torch.cat([gradient.reshape(-1) for gradient in gradients])
            distributed.all_reduce(total)
            for gradient, part in zip(gradients, total.split([g.numel() for g in gradients]), strict=True):
                gradient.copy_(part.view(gradient.shape) / self.size)
        if self.scaler:
            self.scaler.step(optimizer)
            self.scaler.update()
        else:
            optimizer.step()

    def from_main(self, value: Any) -> Any:
        """The first process's value, in every process."""
        box = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def from_all(self, value: Any) -> list[Any]:
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values
