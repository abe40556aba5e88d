"""`cloud_cover.html`: cover over time, flagged frames and a few overlays."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from PIL import Image

from pixel_adapt.errors import InputError
from pixel_adapt.experiments.html.page import embedded, plain_text, write_page
from pixel_adapt.experiments.runs.prediction import MASKS, InputFrame, Prediction
from pixel_adapt.io.masks import read_mask
from pixel_adapt.io.pictures import class_overlay
from pixel_adapt.metrics.sky_frames import SkyFrame

PAGE_NAME = "cloud_cover.html"
PICTURES, PICTURE_SIDE, LISTED_FLAGS = 8, 256, 100
Row = Mapping[str, str]


class CoverPage:
    """The plot and the flags are of the whole table, and the pictures of this input."""

    def __init__(self, job: Prediction) -> None:
        self._job, self._seen = job, 0
        self._measured: list[tuple[Row, str]] = []
        self._flagged: list[tuple[Row, str]] = []

    def see(self, frame: InputFrame, row: Row) -> None:
        """Call it for every frame in order, once its mask is written."""
        self._seen += 1
        with suppress(InputError):
            if flag := row.get("flag"):
                if sum(other["flag"] == flag for other, _ in self._flagged) < 2:
                    self._flagged.append((row, _small(frame.read())))
            elif len(self._measured) < min(PICTURES, self._seen * PICTURES / max(self._job.count, 1)):
                labels = read_mask(self._job.output / MASKS / frame.output_name)[0]
                self._measured.append((row, _small(class_overlay(SkyFrame(frame.read()).brightened(), labels))))

    def write(self, rows: Sequence[Row]) -> None:
        flagged, covers = (
            [row for row in rows if row.get("flag")],
            np.array([_number(row, "cloud_cover") for row in rows]),
        )
        write_page(
            self._job.output / PAGE_NAME,
            "cloud_cover.html",
            total=len(rows),
            models=len({row.get("model") for row in rows}),
            mean=None if np.isnan(covers).all() else np.nanmean(covers),
            plot=embedded(_plot(rows)),
            reasons=Counter(row["flag"] for row in flagged),
            flagged=flagged[:LISTED_FLAGS],
            measured_pictures=self._measured,
            flagged_pictures=self._flagged,
        )


def _small(picture: np.ndarray) -> str:
    image = Image.fromarray(picture)
    image.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    return embedded(np.asarray(image))


def _number(row: Row, key: str) -> float:
    with suppress(ValueError):
        return float(row.get(key, ""))
    return np.nan


def _positions(rows: Sequence[Row]) -> tuple[list[Row], np.ndarray, str]:
    """The rows that have a place on the axis, their places, and its label. Zones are converted to the first one."""
    timed = []
    for row in rows:
        with suppress(ValueError):
            timed.append((row, datetime.fromisoformat(row.get("time", ""))))
    if 2 * len(timed) <= len(rows):
        return list(rows), np.arange(len(rows)), "Row of the table; most frames have no time"
    zone = next((time.tzinfo for _, time in timed if time.tzinfo), None)
    times = [(time.astimezone(zone) if time.tzinfo else time).replace(tzinfo=None) for _, time in timed]
    label = f"Time, {zone}" if zone else "Time by the camera's clock, whose zone is unknown"
    label += f", from {min(times):%Y-%m-%d}"
    label += f". Frames without a time: {len(rows) - len(timed)}" if len(timed) < len(rows) else ""
    return [row for row, _ in timed], np.array(times, "datetime64[ms]"), label


@plain_text
def _plot(rows: Sequence[Row]) -> Figure:
    rows, places, label = _positions(rows)
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    axes = figure.subplots()
    for key, name, color in (
        ("cloud_cover", "by pixels", "#9aa5b1"),
        ("solid_angle_cover", "by solid angle", "#1f5fbf"),
    ):
        if not np.isnan(values := np.array([_number(row, key) for row in rows])).all():
            axes.plot(places, 100 * values, ".", color=color, label=name)
    if len(flagged := places[[bool(row.get("flag")) for row in rows]]):
        axes.plot(flagged, np.full(len(flagged), -5), "|", color="#c0392b", label="flagged")
    axes.set(xlabel=label, ylabel="Cloud cover, %", ylim=(-9, 104))
    if places.dtype.kind == "M":
        axes.xaxis.set_major_locator(locator := AutoDateLocator())
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))
    if not np.isnan(sun := np.array([_number(row, "sun_elevation") for row in rows])).all():
        right = axes.twinx()
        right.plot(places, sun, ".", markersize=2, color="#d9a300", label="sun")
        right.set_ylabel("The sun's elevation, degrees")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure
