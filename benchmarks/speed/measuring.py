"""Time and peak memory of a call or a command, on Linux, and tables of them."""

import ctypes
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from pixel_adapt.runtime.threads import libraries_on_one_thread

# A child inherits its parent's peak, so a small process stands between the two.
_WATCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


@contextmanager
def one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with libraries_on_one_thread():
        yield
    torch.set_num_threads(threads)


def once(work: Callable[[], object]) -> float:
    """Milliseconds of processor time."""
    started = time.process_time()
    work()
    return 1000 * (time.process_time() - started)


def milliseconds(work: Callable[[], object], budget: float = 500) -> float:
    """The median of the calls that fit in the budget, after a first one that may compile. A very slow one runs once."""
    if (first := once(work)) > 10_000:
        return first
    times = [once(work)]
    while sum(times) < budget and len(times) < 50:
        times.append(once(work))
    return float(np.median(times))


def in_turns(works: Mapping[str, Callable[[], object]], budget: float = 1000) -> dict[str, float]:
    """Median milliseconds. The works take turns, so that a change in the machine's speed leaves their ratios alone."""
    rounds = []
    while len(rounds) < 4 or (np.sum(rounds) < budget * len(works) and len(rounds) < 200):
        rounds.append([once(work) for work in works.values()])
    return dict(zip(works, np.median(rounds[1:], axis=0).tolist(), strict=True))


def per_image(reads: Mapping[str, Callable[[int], object]], count: int) -> dict[str, float]:
    """Mean milliseconds, in turns, over the same random geometries for every loader."""

    def one(read: Callable[[int], object], number: int) -> float:
        np.random.seed(number)
        return once(lambda: read(number))

    rounds = [[one(read, number) for read in reads.values()] for number in range(count)]
    return dict(zip(reads, np.mean(rounds, axis=0).tolist(), strict=True))


def added_megabytes(work: Callable[[], object]) -> float:
    """How far the work raises this process's resident memory."""

    def status(field: str) -> float:
        return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = status("VmRSS")
    work()
    return status("VmHWM") - before


def python(*arguments: object) -> tuple[float, float]:
    """Seconds on the clock, and peak megabytes."""
    command = [sys.executable, "-S", "-c", _WATCHER, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes


def command(*arguments: object) -> tuple[float, float]:
    return python("-m", "pixel_adapt", *arguments)


def table(title: str, *header: str) -> None:
    print(f"\n### {title}\n")
    row(*header)
    print("|---" * len(header) + "|")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(_text, cells))} |", flush=True)


def with_ratio(value: float, reference: float, form: str = "{:.1f}×") -> str:
    return f"{_text(value)} ({form.format(reference / value)})"


def _text(cell: object) -> str:
    return f"{cell:.{0 if cell >= 100 else 1 if cell >= 1 else 2}f}" if isinstance(cell, float) else str(cell)
