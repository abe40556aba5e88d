"""A report's plots, crops and predictions."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pixel_adapt.errors import InputError
from pixel_adapt.experiments.html.page import embedded, plain_text
from pixel_adapt.experiments.reports.results import BASELINE, ORACLE
from pixel_adapt.experiments.reports.sections import Section
from pixel_adapt.experiments.runs.examples import CROPS_NAME, PREDICTION_NAMES
from pixel_adapt.experiments.runs.record import RunRecord
from pixel_adapt.experiments.runs.stored import file_inside
from pixel_adapt.io.class_masks import IGNORE
from pixel_adapt.io.images import open_image, read_image
from pixel_adapt.io.pictures import overlay

PLOT_COLUMNS = 3
_WORSE_WHEN_LOWER = ("jpeg", "jpeg2000", "webp")


@plain_text
def level_plot(sections: Sequence[Section]) -> str | None:
    """The metric against the level of each distortion that was run at several, always on the same images."""
    families: dict[tuple[str, str, object], dict[str, Section]] = {}
    for section in sections:
        if match := re.fullmatch(r"(camera):([a-f])|(\w+):(-?\d*\.?\d+)", (section.distortion or "").lower().strip()):
            key = (match[1] or match[3], section.metric, frozenset(result.test_data for result in section.results))
            families.setdefault(key, {})[(match[2] or match[4]).upper()] = section
    plotted = [(key, levels) for key, levels in families.items() if len(levels) > 1]
    if not plotted:
        return None
    names = list(dict.fromkeys(row.name for section in sections for row in section.rows))
    styles: dict[str, dict[str, Any]] = {
        name: {"color": f"C{number}", "marker": "o"} for number, name in enumerate(names)
    }
    styles |= {BASELINE: {"color": "grey", "linestyle": ":"}, ORACLE: {"color": "black", "linestyle": "--"}}
    columns = min(len(plotted), PLOT_COLUMNS)
    rows = -(-len(plotted) // columns)
    figure, lines = Figure((max(3.4 * columns, 6), 3 * rows + 0.7), layout="constrained"), {}
    for number, ((family, metric, _), levels) in enumerate(plotted, 1):
        axes = figure.add_subplot(rows, columns, number, title=family, ylabel=metric)
        order = sorted(levels, key=str if family == "camera" else float, reverse=family in _WORSE_WHEN_LOWER)
        for name in names:
            values = [next((row.value for row in levels[level].rows if row.name == name), np.nan) for level in order]
            (lines[name],) = axes.plot(order, values, **styles[name])
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=min(len(lines), 2 * columns), frameon=False)
    return embedded(figure)


def crops(section: Section) -> list[tuple[str, str]]:
    """Each row's first run's, but for the rows whose training images need no picture."""
    folders = {result.row: result.run.folder for result in reversed(section.results)}
    shown = [row.name for row in section.rows if row.kind not in (BASELINE, ORACLE)]
    return [(name, picture) for name in shown if (picture := stored_crops(folders[name]))]


def stored_crops(folder: Path) -> str | None:
    return _stored_picture(folder, CROPS_NAME)


def stored_predictions(folder: Path) -> list[str]:
    return [picture for name in PREDICTION_NAMES if (picture := _stored_picture(folder, name))]


def predictions(section: Section) -> list[tuple[str, str]]:
    """The best adapted model beside its baseline, among the runs that stored such pictures."""
    means = {row.name: row.value for row in section.rows}
    results = [result for result in section.results if result.kind != BASELINE]
    for result in sorted(results, key=lambda result: (result.kind == ORACLE, -means[result.row])):
        if pictures := stored_predictions(result.run.folder):
            return [(result.row, picture) for picture in pictures]
    return []


def class_colors(record: RunRecord) -> list[tuple[str, str]]:
    """Each class with its tint in a segmentor's overlays, as a CSS colour. A detector's overlays name their objects."""
    names = record.data["classes"][:IGNORE] if record.host == "mmsegmentation" else []
    if not names:
        return []
    (tints,) = overlay(np.full((1, len(names), 3), 255, np.uint8), np.arange(len(names))[None], opacity=1)
    return [(name, f"#{tint.tobytes().hex()}") for name, tint in zip(names, tints, strict=True)]


def _stored_picture(folder: Path, name: str) -> str | None:
    with suppress(InputError), open_image(path := file_inside(folder, name)) as image:
        if image.format == "PNG":  # Pillow hands some formats to other programs
            return embedded(read_image(path))
    return None
