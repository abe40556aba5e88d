"""Threads for pixel work, which OpenCV, Pillow and NumPy do without the interpreter lock."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread holds a decoded frame or two, so this also bounds memory.
MAX_THREADS = 16

# OpenMP's and MKL's limits hold for one thread alone, so each new thread must set them again.
_limit_libraries: ContextVar[Callable[[], object] | None] = ContextVar("limit_libraries", default=None)


@contextmanager
def libraries_on_one_thread() -> Iterator[None]:
    """For work that is spread over images. Threads inside each small operation only spin and get in its way."""
    import cv2
    from threadpoolctl import ThreadpoolController

    before, libraries = cv2.getNumThreads(), ThreadpoolController()
    token = _limit_libraries.set(partial(libraries.limit, limits=1))
    cv2.setNumThreads(1)
    try:
        with libraries.limit(limits=1):
            yield
    finally:
        cv2.setNumThreads(before)
        _limit_libraries.reset(token)


def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], max_threads: int = MAX_THREADS
) -> Generator[Result, None, None]:
    """Like `map`, in order, working only a few items ahead of the consumer."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = min(cores, max_threads)
    with ThreadPoolExecutor(threads, initializer=_limit_libraries.get()) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
