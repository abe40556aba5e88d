"""Running a study's jobs as a Slurm array, through submitit."""

import math
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.hosts import PYTHON
from pixel_adapt.experiments.runs.launcher import ROOT
from pixel_adapt.experiments.studies.jobs import Report, Series, run_on_devices
from pixel_adapt.io.assignments import parse_scalar, parse_value
from pixel_adapt.io.settings import checked_number

# Left to itself, a job gets 5 minutes and one CPU for the trainer and all its loader workers.
DEFAULT_MINUTES, DEFAULT_CPUS = 24 * 60, 8

# submitit computes with these. It writes all others into the job's script, so they stay as they were typed.
_COUNTS = ("timeout_min", "nodes", "tasks_per_node", "ntasks_per_node", "array_parallelism", "signal_delay_s")
_SHARED_COUNTS = ("cpus_per_task", "gpus_per_node")
_SWITCHES = ("stderr_to_stdout", "use_srun", "exclusive")
_LISTS = ("setup", "teardown", "srun_args")


def run_on_cluster(work: Sequence[Series], logs: Path, texts: Mapping[str, str], report: Report) -> None:
    """One task of an array for each series. If this call is stopped, the array is cancelled."""
    try:
        import submitit
    except ModuleNotFoundError as error:
        raise InputError("--slurm needs submitit. Install it with: pip install submitit") from error
    here, options = Path.cwd(), submitit_parameters(texts)
    cluster = options.pop("cluster", "slurm")
    try:
        executor = submitit.AutoExecutor(logs.absolute(), cluster=cluster, slurm_python=shlex.join(PYTHON))
        executor.update_parameters(**options)
        # The local stand-in for Slurm starts `python -m` where it is called.
        os.chdir(ROOT if cluster == "local" else here)
        tasks = executor.map_array(_run_series, work)
    except (RuntimeError, NameError, AssertionError, ValueError, TypeError) as error:
        raise InputError(f"--slurm: {error}") from error
    finally:
        os.chdir(here)
    try:
        for series, task in zip(work, list(tasks), strict=True):
            try:
                failures = task.result()
            except (submitit.core.utils.FailedJobError, submitit.core.utils.UncompletedJobError) as error:
                failures = [f"Job {task.job_id} did not finish: {str(error).strip().splitlines()[0]}"] * len(series)
            tasks.remove(task)
            for job, failure in zip(series, failures, strict=True):
                report(job, failure)
    finally:
        for task in tasks:
            task.cancel(check=False)


def submitit_parameters(texts: Mapping[str, str]) -> dict[str, Any]:
    """From the texts of --slurm, with our defaults."""
    options = {key: _typed(key, text) for key, text in texts.items()}
    additional = options.get("slurm_additional_parameters", {})
    if (time := options.pop("slurm_time", None)) is not None:
        # submitit takes its own `time` for minutes when it tells a timeout from a preemption.
        options |= {"timeout_min": _minutes(time), "slurm_additional_parameters": {"time": time, **additional}}
    has_cpus = any("cpus_per" in key.replace("-", "_") for key in (*map(str, additional), *options))
    return {"timeout_min": DEFAULT_MINUTES, **({} if has_cpus else {"cpus_per_task": DEFAULT_CPUS}), **options}


def _typed(key: str, text: str) -> Any:
    name = key.removeprefix("slurm_").removeprefix("local_")
    if name in _COUNTS or key in _SHARED_COUNTS:
        return checked_number(f"--slurm {key}", text, 0, 1e9, whole=True)
    if name == "mem_gb":
        return checked_number(f"--slurm {key}", text, 0, 1e9)
    if name in _SWITCHES:
        return {"yes": True, "no": False}.get(text.lower(), parse_scalar(text))
    if name in _LISTS:
        return list(map(str, value)) if isinstance(value := parse_value(text), list) else [text]
    if name == "additional_parameters":
        if not isinstance(value := parse_value(text), dict):
            raise InputError(f"--slurm {key} takes a mapping, such as {{mail-type: END}}.")
        return value
    return parse_value(text) if text.startswith(("'", '"')) else text


def _minutes(time: str) -> int:
    if time.upper() in ("UNLIMITED", "INFINITE"):
        return 10**9
    if not (found := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", time)):
        raise InputError(f"--slurm slurm_time must be a time such as 90, 10:00:00 or 2-12, not '{time}'.")
    numbers = [int(number) for number in found[2].split(":")]
    units = (3600, 60, 1) if found[1] or len(numbers) == 3 else (60, 1)
    seconds = sum(number * unit for number, unit in zip(numbers, units, strict=False))
    return int(found[1] or 0) * 24 * 60 + math.ceil(seconds / 60)


def _run_series(series: Series) -> list[str | None]:
    failures: list[str | None] = []
    run_on_devices([series], [], lambda job, failure: failures.append(failure))
    return failures
