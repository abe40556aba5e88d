"""Messages and progress bars on stderr. They are silent until a command turns them on."""

import errno
import io
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from pixel_adapt.errors import InputError

Item = TypeVar("Item")

SECONDS_BETWEEN_LOG_LINES = 20
PARTS = 10**9  # of a bar

# File and class names are users' text, so nothing is read as markup.
_console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True, quiet=True)


def set_visible(visible: bool) -> None:
    _console.quiet = not visible


@contextmanager
def silenced() -> Iterator[None]:
    was_quiet, _console.quiet = _console.quiet, True
    try:
        yield
    finally:
        _console.quiet = was_quiet


def say(message: str) -> None:
    _console.print(message)


def warn(message: str) -> None:
    """Something that a program's user must see too, so outside a command it is a Python warning."""
    if _console.quiet:
        warnings.warn(message, stacklevel=2)
    say(message)


@contextmanager
def command() -> Iterator[None]:
    """Show progress, and end with one message and a non-zero status on an error that the user can fix."""
    set_visible(True)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # for file names that are not UTF-8
    # Pillow warns at half of its limit, which real cameras reach.
    warnings.filterwarnings("ignore", "Image size .* could be decompression bomb")
    try:
        yield
    except (InputError, OSError) as error:
        # A loader worker's error arrives with its traceback in front of the message.
        message = str(error).rpartition("errors.InputError: ")[2].rstrip()
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            message += ". Make room for the output and the cache; the same command then carries on."
        print(f"Error: {message}", file=sys.stderr)
        raise SystemExit(1) from error
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        raise SystemExit(130) from None
    finally:
        set_visible(False)


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Callable[..., None]]:
    """Yield `advance(note="")`, for work that is counted."""
    with timed_progress(title, done / max(total, 1)) as show:

        def advance(note: str = "") -> None:
            nonlocal done
            done = min(done + 1, total)
            show(done / max(total, 1), f"{done}/{total} {note}".rstrip())

        yield advance


@contextmanager
def timed_progress(title: str, start: float = 0, visible: bool = True) -> Iterator[Callable[[float, str], None]]:
    """Yield `show(share done, note)`. A terminal shows a bar; a log file gets a line now and then."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[note]}", markup=False),
    )
    has_bar = visible and _console.is_terminal and not _console.quiet
    bar = Progress(*columns, console=_console, transient=True)
    task = bar.add_task(title, total=PARTS, completed=int(start * PARTS), note="")
    last_line = started = time.monotonic()

    def show(share: float, note: str) -> None:
        nonlocal last_line
        bar.update(task, completed=int(share * PARTS), note=note)
        if visible and not has_bar and time.monotonic() - last_line > SECONDS_BETWEEN_LOG_LINES:
            last_line = time.monotonic()
            left = (last_line - started) * (1 - share) / max(share - start, 1e-6)
            say(f"{title} {note} ({timedelta(seconds=round(left))} left)")

    with bar if has_bar else nullcontext():
        yield show


def track(items: Iterable[Item], title: str, total: int) -> Iterator[Item]:
    with progress(title, total) as advance:
        for item in items:
            yield item
            advance()
