"""CSV files in which users' text stays text."""

import csv
from collections.abc import Iterable
from pathlib import Path

from pixel_adapt.io.atomic import atomic_path
from pixel_adapt.io.text import printable

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return printable(f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell)


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with atomic_path(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
