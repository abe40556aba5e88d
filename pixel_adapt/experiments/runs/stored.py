"""Reading a run's folder as data. Someone else may have sent it."""

import json
import math
import os
from pathlib import Path
from typing import Any

from pixel_adapt.errors import InputError

MAX_DEPTH = 50


def file_inside(folder: Path, name: str) -> Path:
    """The path of a plain file that lies in the folder, also once links are followed."""
    path = folder / name
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        raise InputError(f"{path} leads out of its run's folder, and is not read. Put the file itself there.")
    if not path.is_file():
        raise InputError(f"{path} is missing. Get the run's whole folder.")
    return path


def read_json(path: Path) -> Any:
    """Raises ValueError unless the file is JSON that could be written again."""
    try:
        value = json.loads(path.read_bytes())
    except RecursionError as error:
        raise ValueError("nested too deeply") from error
    if not _is_plain(value, MAX_DEPTH):
        raise ValueError("nested too deeply, or a number is out of range")
    return value


def first_misfit(value: Any, shape: Any, where: str = "") -> str | None:
    """The dotted name of the first part that lacks its shape.

    A shape is a type, None, a tuple of choices, a list of one shape, or a dictionary of shapes. In that, the key `str`
    stands for every key, and a missing key counts as None.
    """
    if isinstance(shape, tuple):
        misfits = [first_misfit(value, choice, where) for choice in shape]
        return misfits[0] if all(misfits) else None
    if isinstance(shape, list) and isinstance(value, list):
        parts = [(index, item, shape[0]) for index, item in enumerate(value)]
    elif isinstance(shape, dict) and isinstance(value, dict):
        keys = value if str in shape else shape
        parts = [(key, value.get(key), shape.get(key, shape.get(str))) for key in keys]
    else:
        fits = value is None if shape is None else type(value) is shape or (shape is float and type(value) is int)
        return None if fits else where.lstrip(".") or "its start"
    return next(filter(None, (first_misfit(item, own, f"{where}.{key}") for key, item, own in parts)), None)


def _is_plain(value: Any, depth: int) -> bool:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return depth > 0 and all(_is_plain(item, depth - 1) for item in items)
    return not isinstance(value, int | float) or (abs(value) < 1e100 and math.isfinite(value))
