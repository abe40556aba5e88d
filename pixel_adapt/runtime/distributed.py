"""The processes of a distributed run. They use NCCL on GPUs, and gloo on CPUs."""

import os
import subprocess
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

import torch
from torch import distributed

from pixel_adapt.errors import InputError
from pixel_adapt.runtime.devices import choose_device

Value = TypeVar("Value")

DEFAULT_PORT = 29500
# The rank, the number of ranks, and the rank within its machine
LAUNCHER_VARIABLES = {
    "mpi": ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
    "slurm": ("SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID"),
}


def join_torchrun(on_cuda: bool, backend: str = "nccl", timeout: float | None = None) -> None:
    """Does nothing in a process that is alone, or that has joined already. `backend` is for GPUs; `timeout` is in s."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and "LOCAL_RANK" in os.environ and not distributed.is_initialized():
        if on_cuda:
            torch.cuda.set_device(choose_device("cuda", int(os.environ["LOCAL_RANK"])))
        options: dict[str, Any] = {"timeout": timedelta(seconds=timeout)} if timeout else {}
        distributed.init_process_group(backend if on_cuda else "gloo", **options)
        # Now, while all ranks are at the same point
        _waiting_group()


def set_torchrun_variables(launcher: str, port: int | None = None) -> None:
    """Describe a process that `mpi` or `slurm` started as torchrun would, so that `join_torchrun` can join it."""
    for ours, theirs in zip(("RANK", "WORLD_SIZE", "LOCAL_RANK"), LAUNCHER_VARIABLES[launcher], strict=True):
        if theirs not in os.environ:
            raise InputError(f"The launcher is {launcher}, but {theirs} is not set. Start with mpirun or srun.")
        os.environ[ours] = os.environ[theirs]
    os.environ["MASTER_PORT"] = str(port or os.environ.get("MASTER_PORT", DEFAULT_PORT))
    if "MASTER_ADDR" not in os.environ:
        if launcher == "mpi":
            raise InputError("MASTER_ADDR is not set. Name the first rank's machine: mpirun -x MASTER_ADDR=NAME.")
        nodes = subprocess.check_output(["scontrol", "show", "hostname", os.environ["SLURM_NODELIST"]], text=True)
        os.environ["MASTER_ADDR"] = nodes.split()[0]


def world_size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def is_main_process() -> bool:
    return world_size() == 1 or distributed.get_rank() == 0


def on_main_process(work: Callable[[], Value]) -> Value:
    """Run `work` on rank 0 while the others wait without a limit. All get its result, or its input or file error."""
    if world_size() == 1:
        return work()
    group = _waiting_group()
    outcome: list[Any] = [None, None]
    if is_main_process():
        try:
            outcome[0] = work()
        except (InputError, OSError) as error:
            outcome[1] = error
    distributed.broadcast_object_list(outcome, 0, group)
    if outcome[1]:
        raise outcome[1]
    return outcome[0]


def all_gather(value: Value) -> list[Value]:
    """Every rank's value, in the order of ranks, however long the slowest takes."""
    values = [value] * world_size()
    if world_size() > 1:
        distributed.all_gather_object(values, value, _waiting_group())
    return values


def barrier() -> None:
    if world_size() > 1:
        distributed.barrier(_waiting_group())


@cache
def _waiting_group() -> Any:
    """The hosts' own groups time out after 10 to 30 minutes. A fit, or another run's cache lock, can take longer."""
    return distributed.new_group(backend="gloo", timeout=timedelta(days=14))
