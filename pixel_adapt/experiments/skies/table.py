"""`cloud_cover.csv`: a row for each frame. Rows of other frames in it are kept."""

import csv
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pixel_adapt.errors import InputError, first_few
from pixel_adapt.io.provenance import Provenance
from pixel_adapt.io.spreadsheets import as_text, write_csv

COVER_NAME = "cloud_cover.csv"
LATER_COLUMNS = (
    *("flag", "solid_angle_cover", "max_zenith", "oktas"),
    *("time", "time_zone", "time_source", "sun_elevation", "model", "provenance"),
)


class CoverTable:
    def __init__(self, path: Path, classes: Sequence[str]) -> None:
        self._path, self.class_columns = path, [as_text(name) for name in classes[1:] if len(classes) > 2]
        first = ["image", "cloud_cover", *self.class_columns, "valid_pixels"]
        self._header = [*first, *LATER_COLUMNS]
        self.rows: dict[str, dict[str, str]] = {}
        if path.exists():
            with path.open(newline="", encoding="utf-8-sig", errors="surrogateescape") as file:
                rows = list(filter(None, csv.reader(file)))
            if rows[:1] not in ([first], [self._header]) or max(map(len, rows)) > len(self._header):
                raise InputError(f"{path} exists and has other columns than ours. Choose another output folder.")
            self.rows = {as_text(row[0]): dict(zip(self._header, row, strict=False)) for row in rows[1:]}

    def check_inputs(self, origins: Mapping[str, Provenance]) -> None:
        """Raise if a row has the name of one of these images or videos, and came from another file."""
        by_name, taken = {as_text(name): origin for name, origin in origins.items()}, []
        for name in self.rows:
            origin, earlier = by_name.get(name) or by_name.get(name.rpartition("/")[0]), self._origin(name)
            taken += [name] if origin and not (earlier and earlier.has_input_of(origin)) else []
        if taken:
            raise InputError(
                f"{self._path} has rows for {first_few(taken, 3)}, made from another input, or by a version that did "
                "not record its input. Choose another output folder, or delete those rows."
            )

    def is_up_to_date(self, name: str, origin: Provenance) -> bool:
        return origin.repeats(self._origin(as_text(name)))

    def _origin(self, name: str) -> Provenance | None:
        return Provenance.from_stamp(self.rows.get(name, {}).get("provenance"))

    def row(self, name: str) -> dict[str, str]:
        return self.rows[as_text(name)]

    def add(self, name: str, values: Mapping[str, object]) -> None:
        self.rows[as_text(name)] = {"image": as_text(name)} | {key: str(value) for key, value in values.items()}

    def save(self) -> None:
        if self.rows:
            lines = ([_cell(key, row.get(key, "")) for key in self._header] for row in self.rows.values())
            write_csv(self._path, [self._header, *lines])


def _cell(key: str, text: str) -> object:
    """As text, a negative number would be marked so that no spreadsheet takes it for a formula."""
    with suppress(ValueError):
        return float(text) if key == "sun_elevation" else text
    return text
