"""Running a study's cells here, on several devices, or on a Slurm cluster."""

import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np

from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.folder import copy_training
from pixel_adapt.experiments.runs.hosts import host_command
from pixel_adapt.experiments.runs.record import LABEL_NAME, RECORD_NAME, read_record
from pixel_adapt.experiments.studies.matrix import Cell, Study
from pixel_adapt.io.atomic import write_json
from pixel_adapt.runtime import console

LOG_NAME = "output.txt"


def describe_work(study: Study, output: Path, workers: int) -> Iterator[str]:
    """A line for each cell, then an estimate from the runs that have finished, or else from the study's own guess."""
    seconds = {cell.folder: _seconds(output / cell.folder) for cell in study.cells}
    for folder, taken in seconds.items():
        yield f"{'to run  ' if taken is None else 'finished'}  {folder}"
    measured = [taken for taken in seconds.values() if taken is not None]
    left = len(seconds) - len(measured)
    each = float(np.median(measured)) if measured else study.minutes_per_run and 60 * study.minutes_per_run
    if each is None:
        yield f"{left} runs. There is no estimate until one has finished, or the study has minutes_per_run."
    else:
        basis = "the finished runs" if measured else "the study's minutes_per_run"
        total = timedelta(seconds=round(each * -(-left // workers)))
        yield f"{left} of {len(seconds)} runs are left: about {total}, by {basis}."


def run_cells(
    cells: Sequence[Cell], output: Path, devices: Sequence[str], slurm: Mapping[str, Any] | None
) -> dict[Path, str]:
    """Returns a message for each cell that failed. A host passes over a finished run once it has checked its inputs."""
    jobs, firsts = [], dict[object, Path]()
    for cell in cells:
        command, folder = [*host_command(cell.host, "train"), *cell.arguments(output)], output / cell.folder
        jobs.append(Job(command, folder, cell.row, firsts.setdefault(cell.training_key, folder)))
    outcomes = _on_devices(jobs, devices) if slurm is None else _on_cluster(jobs, output, slurm)
    failures: dict[Path, str] = {}
    for number, (cell, failure) in enumerate(zip(cells, outcomes, strict=True), 1):
        outcome = f"failed. {failure}" if failure else _headline(output / cell.folder)
        console.say(f"[{number}/{len(cells)}] {cell.folder}: {outcome}")
        failures |= {cell.folder: failure} if failure else {}
    return failures


class Job(NamedTuple):
    command: list[str]
    folder: Path
    row: str
    trained_like: Path
    """The first run with the same training, whose weights need only be scored."""


def run_job(job: Job, device: str | None = None, aloud: bool = False) -> str | None:
    """The reason why it failed, if it did. `aloud` passes the host's progress on."""
    command, folder, row, first = job
    if first != folder and not (folder / RECORD_NAME).exists() and (first / RECORD_NAME).exists():
        copy_training(first, folder)
        command = [*command, "--resume"]
    write_json(folder / LABEL_NAME, {"row": row})
    environment = os.environ | ({} if device is None else {"CUDA_VISIBLE_DEVICES": "" if device == "cpu" else device})
    last = ""
    with (
        (folder / LOG_NAME).open("w", encoding="utf-8") as log,
        subprocess.Popen(
            command, stdout=log, stderr=subprocess.PIPE, env=environment, text=True, errors="replace"
        ) as process,
    ):
        for line in process.stderr or ():
            print(line, end="", file=log, flush=True)
            last = line.strip() or last
            if aloud:
                console.say(f"    {line.rstrip()}")
    return (
        f"{last.removeprefix('Error: ')} (status {process.returncode}; see {folder / LOG_NAME})"
        if process.returncode
        else None
    )


def _on_devices(jobs: Sequence[Job], devices: Sequence[str]) -> Iterator[str | None]:
    if len(devices) <= 1:
        yield from (run_job(job, devices[0] if devices else None, aloud=True) for job in jobs)
        return
    free: SimpleQueue[str] = SimpleQueue()
    for device in devices:
        free.put(device)

    def on_a_free_device(job: Job) -> str | None:
        device = free.get()
        try:
            return run_job(job, device)
        finally:
            free.put(device)

    pool = ThreadPoolExecutor(len(devices))
    try:
        yield from pool.map(on_a_free_device, jobs)
    finally:
        pool.shutdown(cancel_futures=True)


def _on_cluster(jobs: Sequence[Job], output: Path, parameters: Mapping[str, Any]) -> Iterator[str | None]:
    try:
        import submitit
    except ModuleNotFoundError as error:
        raise InputError("--slurm needs submitit. Install it with: pip install submitit") from error
    options = dict(parameters)
    try:
        executor = submitit.AutoExecutor(output / "slurm", cluster=options.pop("cluster", "slurm"))
        executor.update_parameters(**options)
    except (RuntimeError, NameError, AssertionError, ValueError) as error:
        raise InputError(f"--slurm: {error}") from error
    for submitted in executor.map_array(run_job, jobs):
        try:
            yield submitted.result()
        except (submitit.core.utils.FailedJobError, submitit.core.utils.UncompletedJobError) as error:
            yield f"Job {submitted.job_id} did not finish: {str(error).strip().splitlines()[0]}"


def _seconds(folder: Path) -> float | None:
    """Without the clean model, which only the first run trains."""
    with suppress(InputError):
        return sum(value for name, value in read_record(folder).timings.items() if name != "baseline_training")
    return None


def _headline(folder: Path) -> str:
    scores = read_record(folder).metrics.get("target")
    return f"{scores['main']} {scores[scores['main']]:.1f}" if scores else "finished"
