"""A report's plots, crops and predictions."""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pixel_adapt.adapters.stages.processing import resized
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.html.page import embedded, plain_text
from pixel_adapt.experiments.reports.results import BASELINE, ORACLE
from pixel_adapt.experiments.reports.sections import Section
from pixel_adapt.experiments.runs.examples import CROPS_NAME, EXAMPLES
from pixel_adapt.experiments.runs.hosts import host_command
from pixel_adapt.io.images import read_image
from pixel_adapt.runtime import console

MAX_WIDTH = 1100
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
    paths = {result.row: result.folder / CROPS_NAME for result in reversed(section.results)}
    shown = [row.name for row in section.rows if row.name not in (BASELINE, ORACLE) and paths[row.name].is_file()]
    return [(name, embedded(read_image(paths[name]))) for name in shown]


def predictions(section: Section) -> list[tuple[str, str]]:
    """The best adapted model beside its baseline, if its host is installed and its weights are still there."""
    runs = [result for result in section.results if result.row != BASELINE and (result.folder / EXAMPLES).is_dir()]
    if not runs:
        return []
    means = {row.name: row.value for row in section.rows}
    best = max(runs, key=lambda result: (result.row != ORACLE, means[result.row]))
    with tempfile.TemporaryDirectory() as output, suppress(InputError):
        command = [*host_command(best.record.host, "predict"), str(best.folder), str(best.folder / EXAMPLES), output]
        if not subprocess.run(command, capture_output=True).returncode:
            return [(best.row, embedded(_narrow(read_image(path)))) for path in sorted(Path(output).glob("overlays/*"))]
    console.say(f"The report shows no predictions of {best.folder}: `pixel-adapt predict` cannot run it here.")
    return []


def _narrow(picture: np.ndarray) -> np.ndarray:
    scale = min(1, MAX_WIDTH / picture.shape[1])
    return resized(picture, *(max(1, round(side * scale)) for side in picture.shape[:2]))
