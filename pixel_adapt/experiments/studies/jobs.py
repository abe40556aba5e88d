"""Running a study's jobs as processes on this machine."""

import os
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from pixel_adapt.experiments.runs.folder import copy_training
from pixel_adapt.experiments.runs.hosts import STUDY_VARIABLE
from pixel_adapt.experiments.runs.record import LABEL_NAME, RECORD_NAME
from pixel_adapt.io.atomic import write_json
from pixel_adapt.runtime import console

LOG_NAME = "output.txt"
SECONDS_TO_END = 10


class Job(NamedTuple):
    command: list[str]
    working_folder: Path
    folder: Path
    row: str
    study: str = ""
    """The same for the jobs that may share scores."""


Series = Sequence[Job]
"""Jobs with the same training. They run in turn, so that one trains and the others only score its weights."""
Report = Callable[[Job, str | None], object]
"""Hears of each job that has ended, and why it failed, if it did."""


def run_on_devices(work: Sequence[Series], devices: Sequence[str], report: Report) -> None:
    """One series at a time on each device. If this call is stopped, so are its trainings."""
    free: SimpleQueue[str | None] = SimpleQueue()
    for device in devices or (None,):
        free.put(device)
    processes, pool = _Processes(aloud=len(devices) <= 1), ThreadPoolExecutor(max(len(devices), 1))

    def run_series(series: Series) -> None:
        device, trained = free.get(), None
        try:
            for job in series:
                if processes.are_stopped:
                    return
                failure = processes.run(_with_training_of(trained, job), device)
                trained = trained or (None if failure else job.folder)
                if not processes.are_stopped:
                    report(job, failure)
        finally:
            free.put(device)

    try:
        list(pool.map(run_series, work))
    finally:
        processes.stop()
        pool.shutdown(cancel_futures=True)


def _with_training_of(trained: Path | None, job: Job) -> Job:
    if not trained or (job.folder / RECORD_NAME).exists():
        return job
    copy_training(trained, job.folder)
    return job._replace(command=[*job.command, "--resume"])


class _Processes:
    def __init__(self, aloud: bool) -> None:
        """`aloud` passes the host's progress on."""
        self._aloud, self._lock, self._started = aloud, threading.Lock(), list[subprocess.Popen[str]]()
        self.are_stopped = False

    def run(self, job: Job, device: str | None) -> str | None:
        """The reason why it failed, if it did."""
        write_json(job.folder / LABEL_NAME, {"row": job.row})
        visible = {} if device is None else {"CUDA_VISIBLE_DEVICES": "" if device == "cpu" else device}
        last, log_path = "", job.folder / LOG_NAME
        with log_path.open("w", encoding="utf-8") as log:
            with self._lock:
                if self.are_stopped:
                    return "stopped"
                process = subprocess.Popen(
                    job.command,
                    cwd=job.working_folder,
                    env=os.environ | visible | {STUDY_VARIABLE: job.study},
                    stdout=log,
                    stderr=subprocess.PIPE,
                    text=True,
                    errors="replace",
                )
                self._started.append(process)
            with process:
                for line in process.stderr or ():
                    print(line, end="", file=log, flush=True)
                    last = line.strip() or last
                    if self._aloud:
                        console.say(f"    {line.rstrip()}")
        status = process.returncode
        return f"{last.removeprefix('Error: ')} (status {status}; see {LOG_NAME} in its folder)" if status else None

    def stop(self) -> None:
        with self._lock:
            self.are_stopped = True
        for process in self._started:
            process.terminate()
        for process in self._started:
            with suppress(subprocess.TimeoutExpired):
                process.wait(SECONDS_TO_END)
            process.kill()
