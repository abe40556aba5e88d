"""Threads for pixel work, which OpenCV, Pillow and NumPy do without the interpreter lock."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread holds a decoded frame or two, so this also bounds memory.
MAX_THREADS = 16


def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], max_threads: int = MAX_THREADS
) -> Generator[Result, None, None]:
    """Like `map`, in order, working only a few items ahead of the consumer."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = min(cores, max_threads)
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
