"""Not writing over what is someone else's: a user's file, or a folder that another process is using."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pixel_adapt.errors import InputError


def refuse_foreign_text(path: Path, start: str) -> None:
    """Raise if there is a file that does not start as ours do."""
    with suppress(FileNotFoundError), path.open(encoding="utf-8-sig", errors="replace") as file:
        if file.read(len(start)) != start:
            raise InputError(f"{path} exists, and pixel-adapt did not write it. Choose another output.")


@contextmanager
def lock_folder(folder: Path, if_taken: str) -> Iterator[None]:
    """Make the folder, and keep other processes out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(if_taken) from None
    with lock:
        yield
