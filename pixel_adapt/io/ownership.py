"""Not writing over what is someone else's: a user's file, or a folder that another process is using."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pixel_adapt.errors import InputError


def starts_with(path: Path, *starts: str) -> bool:
    """Whether it is a file whose text has one of these starts."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(max(map(len, starts))).startswith(starts)


def refuse_foreign_text(path: Path, start: str) -> None:
    """Raise if there is a file that does not start as ours do."""
    if path.exists() and not starts_with(path, start):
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
