"""The processes of a distributed run. They use NCCL on GPUs, and gloo on CPUs."""

import os
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

import torch
from torch import distributed

from pixel_adapt.errors import InputError
from pixel_adapt.runtime.devices import choose_device

Value = TypeVar("Value")


def join_torchrun(on_cuda: bool) -> None:
    """Does nothing in a process that is alone, or that has joined already."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and "LOCAL_RANK" in os.environ and not distributed.is_initialized():
        if on_cuda:
            torch.cuda.set_device(choose_device("cuda", int(os.environ["LOCAL_RANK"])))
        distributed.init_process_group("nccl" if on_cuda else "gloo")


def world_size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def is_main_process() -> bool:
    return world_size() == 1 or distributed.get_rank() == 0


def on_main_process(work: Callable[[], Value]) -> Value:
    """Run `work` on rank 0 while the others wait, however long it takes. All ranks get its result or its InputError."""
    if world_size() == 1:
        return work()
    group = _waiting_group()
    outcome: list[Any] = [None, None]
    if is_main_process():
        try:
            outcome[0] = work()
        except InputError as error:
            outcome[1] = error
    distributed.broadcast_object_list(outcome, 0, group)
    if outcome[1]:
        raise outcome[1]
    return outcome[0]


def barrier() -> None:
    if world_size() > 1:
        distributed.barrier(_waiting_group())


@cache
def _waiting_group() -> Any:
    """The hosts' own groups time out after 10 to 30 minutes. A fit, or another run's cache lock, can take longer."""
    return distributed.new_group(backend="gloo", timeout=timedelta(days=14))
