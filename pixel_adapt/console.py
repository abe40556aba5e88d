"""Messages and progress bars on stderr. They are silent until a command turns them on."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from pixel_adapt.errors import InputError

Item = TypeVar("Item")

SECONDS_BETWEEN_LOG_LINES = 20

# File and class names are users' text, so nothing is read as markup.
_console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True, quiet=True)


def set_visible(visible: bool) -> None:
    _console.quiet = not visible


def say(message: str) -> None:
    _console.print(message)


@contextmanager
def command() -> Iterator[None]:
    """Show progress, and end with one message and a non-zero status on an error that the user can fix."""
    set_visible(True)
    try:
        yield
    except (InputError, OSError) as error:
        # A loader worker's error arrives with its traceback in front of the message.
        print(f"Error: {str(error).rpartition('errors.InputError: ')[2].rstrip()}", file=sys.stderr)
        raise SystemExit(1) from error
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        raise SystemExit(130) from None
    finally:
        set_visible(False)


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Callable[..., None]]:
    """Yield `advance(note="")`. A terminal shows a bar; a log file gets a line now and then."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[note]}", markup=False),
    )
    has_bar = _console.is_terminal and not _console.quiet
    bar = Progress(*columns, console=_console, transient=True)
    task = bar.add_task(title, total=total, completed=done, note="")
    last_line = time.monotonic()

    def advance(note: str = "") -> None:
        nonlocal done, last_line
        done += 1
        bar.update(task, completed=min(done, total), note=note)
        if not has_bar and time.monotonic() - last_line > SECONDS_BETWEEN_LOG_LINES:
            last_line = time.monotonic()
            say(f"{title} {min(done, total)}/{total} {note}".rstrip())

    if has_bar:
        with bar:
            yield advance
    else:
        yield advance


def track(items: Iterable[Item], title: str, total: int) -> Iterator[Item]:
    with progress(title, total) as advance:
        for item in items:
            yield item
            advance()
