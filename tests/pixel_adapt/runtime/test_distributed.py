import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from pixel_adapt import InputError
from pixel_adapt.runtime.distributed import LAUNCHER_VARIABLES, set_torchrun_variables

# Rank 0 works until rank 1 has seen the default group time out, and then for as long again.
RANK = """
import os, time, torch
from datetime import timedelta
from pathlib import Path
from torch import distributed as host
from pixel_adapt import InputError
from pixel_adapt.runtime import console, distributed

def slow():
    while not Path("timed out").exists():
        time.sleep(0.05)
    time.sleep(1.5)
    return "fitted"

def refuse():
    raise InputError("The folder is empty.")

distributed.set_torchrun_variables("mpi")
distributed.join_torchrun(False, timeout=120)
host.group.WORLD._get_backend(torch.device("cpu"))._set_default_timeout(timedelta(seconds=0.5))
if host.get_rank():
    try:
        host.barrier()
    except RuntimeError:
        Path("timed out").touch()
print(distributed.on_main_process(slow), distributed.all_gather(os.environ["LOCAL_RANK"]), flush=True)
with console.command():
    distributed.on_main_process(refuse)
"""


@pytest.mark.skipif(
    not hasattr(pytest.importorskip("torch.distributed").ProcessGroupGloo, "_set_default_timeout"),
    reason="this PyTorch cannot shorten a group's timeout",
)
def test_mpi_ranks_outwait_the_default_timeout_and_all_end_on_rank_0s_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    shared = os.environ | meeting | {"PYTHONPATH": str(Path(__file__).parents[3])}
    places = [dict(zip(LAUNCHER_VARIABLES["mpi"], (rank, "2", rank), strict=True)) for rank in "01"]
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    ranks = [subprocess.Popen([sys.executable, "-c", RANK], env=shared | place, **options) for place in places]
    try:
        for rank in ranks:
            printed, errors = rank.communicate(timeout=200)
            assert printed.endswith("fitted ['0', '1']\n"), errors
            assert rank.returncode and "Error: The folder is empty." in errors and "Traceback" not in errors
    finally:
        for rank in ranks:
            rank.kill()


def test_slurms_variables_become_torchruns(monkeypatch):
    given = {"SLURM_PROCID": "5", "SLURM_NTASKS": "8", "SLURM_LOCALID": "1", "MASTER_ADDR": "127.0.0.1"}
    monkeypatch.setattr(os, "environ", given)
    set_torchrun_variables("slurm", port=4000)
    assert [given[name] for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "MASTER_PORT")] == ["5", "8", "1", "4000"]
    with pytest.raises(InputError, match="OMPI_COMM_WORLD_RANK is not set"):
        set_torchrun_variables("mpi")
