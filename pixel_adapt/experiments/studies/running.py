"""Running a study's cells here, on several devices, or on a Slurm cluster."""

import secrets
import signal
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import count
from pathlib import Path

import numpy as np

from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.hosts import host_command
from pixel_adapt.experiments.runs.record import read_record
from pixel_adapt.experiments.studies.jobs import Job, Series, run_on_devices
from pixel_adapt.experiments.studies.matrix import Cell, Study
from pixel_adapt.experiments.studies.slurm import run_on_cluster
from pixel_adapt.runtime import console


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
    cells: Sequence[Cell], output: Path, devices: Sequence[str], slurm: Mapping[str, str] | None
) -> dict[Path, str]:
    """Returns a message for each cell that failed. A host passes over a finished run once it has checked its inputs."""
    failures: dict[Path, str] = {}
    numbers = count(1)

    def report(job: Job, failure: str | None) -> None:
        name = job.folder.relative_to(output.absolute())
        outcome = f"failed. {failure}" if failure else _headline(job.folder)
        console.say(f"[{next(numbers)}/{len(cells)}] {name}: {outcome}")
        failures.update({name: failure} if failure else {})

    with _unwinding_on_sigterm():
        if slurm is None:
            run_on_devices(plan_work(cells, output), devices, report)
        else:
            run_on_cluster(plan_work(cells, output), output / "slurm", slurm, report)
    return {cell.folder: failures[cell.folder] for cell in cells if cell.folder in failures}


def plan_work(cells: Sequence[Cell], output: Path) -> list[Series]:
    work, study = defaultdict(list), secrets.token_hex(8)
    for cell in cells:
        command = [*host_command(cell.host, "train"), *cell.arguments(output)]
        work[cell.training_key].append(Job(command, Path.cwd(), output.absolute() / cell.folder, cell.row, study))
    return list(work.values())


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """By default the signal ends this process alone, and its trainings go on."""

    def stop(number: int, frame: object) -> None:
        console.say("Stopped. The same command carries on.")
        raise SystemExit(128 + number)

    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _seconds(folder: Path) -> float | None:
    """Without the clean model, which only the first run trains."""
    with suppress(InputError):
        return sum(value for name, value in read_record(folder).timings.items() if name != "baseline_training")
    return None


def _headline(folder: Path) -> str:
    scores = read_record(folder).metrics.get("target")
    return f"{scores['main']} {scores[scores['main']]:.1f}" if scores else "finished"
