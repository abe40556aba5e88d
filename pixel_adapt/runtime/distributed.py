"""Joining the processes that `torchrun` started. It serves GPUs over NCCL, and CPUs over gloo."""

import os

import torch
from torch import distributed

from pixel_adapt.runtime.devices import choose_device


def join_torchrun(on_cuda: bool) -> None:
    """Does nothing in a process that is alone, or that has joined already."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and "LOCAL_RANK" in os.environ and not distributed.is_initialized():
        if on_cuda:
            torch.cuda.set_device(choose_device("cuda", int(os.environ["LOCAL_RANK"])))
        distributed.init_process_group("nccl" if on_cuda else "gloo")
