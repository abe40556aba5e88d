"""report.html, report.md, report.csv and report.json."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from pixel_adapt.errors import InputError
from pixel_adapt.experiments.html.page import check_free, write_page
from pixel_adapt.experiments.reports import pictures, tables
from pixel_adapt.experiments.reports.forecasts import Outlook, forecast_table, outlooks
from pixel_adapt.experiments.reports.results import results_of
from pixel_adapt.experiments.reports.runs import find_runs
from pixel_adapt.experiments.reports.sections import Section, means_of, sections_of
from pixel_adapt.experiments.reports.tables import Table
from pixel_adapt.experiments.reports.variants import in_rows
from pixel_adapt.experiments.runs.plan import evenly_spaced
from pixel_adapt.io.atomic import write_json, write_text
from pixel_adapt.io.ownership import refuse_foreign_text
from pixel_adapt.io.privacy import shareable
from pixel_adapt.io.spreadsheets import write_csv
from pixel_adapt.runtime import console

FORMAT_VERSION = 1
PICTURED_SECTIONS = 6
_CSV_HEADER = ["test", "test_digest", "metric", "row", "seed", "score", "clean_score", "run"]
# How each of our files starts
_STARTS = {"md": "# What adaptation won\n", "csv": ",".join(_CSV_HEADER), "json": '{\n  "pixel_adapt_report"'}


def write_report(
    folders: Sequence[Path], output: Path, failures: Sequence[str] = (), predict: bool = True, root: Path | None = None
) -> list[str]:
    """Into the folder `output`. Returns the answer for each test. `root` is a study's folder, above all runs."""
    check_report_is_free(output)
    runs, failures = find_runs(folders, root), shareable(failures)
    sections, forecasts = sections_of(in_rows(results_of(runs))), outlooks(runs)
    if not (sections or forecasts):
        raise InputError("None of these runs has a test set, so there is nothing to report.")
    others = {
        "Forecasts beside measurements": forecast_table(runs),
        "Distortions": tables.distortion_table(sections),
        "Discriminators": tables.discriminator_table(runs),
        "What each run used": tables.run_table(runs),
    }
    appendix = {title: table for title, table in others.items() if table}
    pictured = evenly_spaced([one for one in sections if "target" in one.results[0].record.metrics], PICTURED_SECTIONS)
    unmeasured = evenly_spaced([one for one in forecasts if not one.is_measured], PICTURED_SECTIONS)
    footage = {
        one.run.folder: (
            pictures.stored_crops(one.run.folder),
            pictures.stored_predictions(one.run.folder) if predict else [],
        )
        for one in unmeasured
    }
    drawn = [
        (section, pictures.crops(section), pictures.predictions(section) if predict else [])
        for section in console.track(pictured, "Making pictures", len(pictured))
    ]
    means = means_of(sections)
    shown = [*means, *sections]
    page = {"sections": shown, "drawn": drawn, "plot": pictures.level_plot(sections), "appendix": appendix}
    write_page(
        output / "report.html",
        "report.html",
        tables=tables,
        class_colors=pictures.class_colors,
        failures=failures,
        forecasts=forecasts,
        footage=footage,
        **page,
    )
    write_text(output / "report.md", _STARTS["md"] + "\n".join(_markdown(shown, forecasts, appendix, failures)) + "\n")
    write_csv(output / "report.csv", [_CSV_HEADER, *_csv_rows(sections)])
    summary = {"sections": list(map(_summary, sections)), "means": list(map(_summary, means)), "failures": failures}
    summary["runs"] = [{"folder": run.name, **vars(run.record)} for run in runs]
    write_json(output / "report.json", {"pixel_adapt_report": FORMAT_VERSION, **summary})
    first, last = (
        [f"{one.title}. {one.sentences[0]}" for one in forecasts if one.is_measured == is_last]
        for is_last in (False, True)
    )
    return [*first, *(f"{section.title}. {tables.answer(section)}" for section in shown), *last]


def check_report_is_free(output: Path) -> None:
    check_free(output / "report.html")
    for suffix, start in _STARTS.items():
        refuse_foreign_text(output / f"report.{suffix}", start)


def _summary(section: Section) -> dict[str, object]:
    return {
        "title": section.title,
        "metric": section.metric,
        "distortion": section.distortion,
        "test_sets": [result.test for result in section.test_sets],
        "warnings": section.warnings,
        "rows": [asdict(row) for row in section.rows],
    }


def _csv_rows(sections: Sequence[Section]) -> Iterator[list[object]]:
    for section in sections:
        for result in section.results:
            clean = round(result.clean[result.clean["main"]], 3) if result.clean else ""
            test = [section.title, result.test["digest"][:8], section.metric]
            yield [*test, result.row, result.record.seed, round(result.value, 3), clean, result.run.name]


def _markdown(
    sections: Sequence[Section], forecasts: Sequence[Outlook], appendix: dict[str, Table], failures: Sequence[str]
) -> Iterator[str]:
    for failure in failures:
        yield f"\n**Failed:** {_as_text(failure)}"
    for outlook in forecasts:
        if not outlook.is_measured:
            yield from (f"\n## {_as_text(outlook.title)}", *(f"\n{_as_text(one)}" for one in outlook.sentences))
    for section in sections:
        yield f"\n## {_as_text(section.title)}\n\n{_as_text(tables.answer(section))}"
        yield from (f"\n{_as_text(warning)}" for warning in section.warnings)
        yield from (
            _markdown_table(table) for table in (tables.main_table(section), tables.class_table(section)) if table
        )
    for title, table in appendix.items():
        yield f"\n## {title}\n{_markdown_table(table)}"


def _markdown_table(table: Table) -> str:
    lines = [
        list(map(_as_text, table.header)),
        ["---"] * len(table.header),
        *(map(_as_text, row) for row in table.rows),
    ]
    return "".join(f"\n| {' | '.join(line)} |" for line in lines)


def _as_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", " ".join(text.split()))
