"""Where a fit runs: its device, its precision, and its place among the processes that `torchrun` started."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import distributed

from pixel_adapt.runtime.devices import choose_device
from pixel_adapt.runtime.distributed import all_gather, join_torchrun, on_main_process
from pixel_adapt.runtime.precision import grad_scaler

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
        self.precision = precision
        self.scalers: dict[torch.optim.Optimizer, Any] = {}

    def add_scaler(self, optimizer: torch.optim.Optimizer) -> Any:
        """In fp16 each optimizer has its own, so that one network's overflows do not lower the other's scale."""
        self.scalers[optimizer] = grad_scaler(self.device.type)
        return self.scalers[optimizer]

    def autocast(self) -> AbstractContextManager[Any]:
        mixed = self.precision != "fp32"
        # A weight that is first cast under no_grad would be cached without its gradient for all later passes.
        return torch.autocast(self.device.type, _TYPES[self.precision] if mixed else None, mixed, cache_enabled=False)

    def optimizer_step(self, optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> None:
        """One step on the mean gradient of all processes. Other networks in the loss get no gradient."""
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        optimizer.zero_grad()
        scaler = self.scalers.get(optimizer)
        (scaler.scale(loss) if scaler else loss).backward(inputs=weights)
        if self.size > 1:
            gradients = [weight.grad for weight in weights if weight.grad is not None]
            total = torch.cat([gradient.reshape(-1) for gradient in gradients])
            distributed.all_reduce(total)
            for gradient, part in zip(gradients, total.split([g.numel() for g in gradients]), strict=True):
                gradient.copy_(part.view(gradient.shape) / self.size)
        if scaler:
            scaler.step(optimizer)
            scaler.update()
        else:
            optimizer.step()

    def on_main_process(self, work: Callable[[], Any]) -> Any:
        """The first process does the work, and every process gets its result."""
        return on_main_process(work) if self.size > 1 else work()

    def all_gather(self, value: Any) -> list[Any]:
        return all_gather(value) if self.size > 1 else [value]
