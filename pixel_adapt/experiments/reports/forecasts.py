"""Forecasts in a report. They lead where nothing was measured on the target, and stand beside what was."""

from collections.abc import Sequence
from dataclasses import dataclass

from pixel_adapt.experiments.reports.results import kind_of
from pixel_adapt.experiments.reports.runs import StoredRun
from pixel_adapt.experiments.reports.tables import Table
from pixel_adapt.experiments.runs.forecast_text import forecast_sentences

MAX_IN_WORDS = 4


@dataclass(frozen=True)
class Outlook:
    run: StoredRun
    title: str
    sentences: list[str]
    is_measured: bool


def outlooks(runs: Sequence[StoredRun]) -> list[Outlook]:
    """One for each run with no target labels. Those with labels get one only if they are few."""
    adapted = [run for run in runs if run.record.scenario == "adapted" and forecast_sentences(run.record)]
    measured = [run for run in adapted if _is_measured(run) and run.record.forecast]
    shown = [run for run in adapted if not _is_measured(run)] + (measured if len(measured) <= MAX_IN_WORDS else [])

    def outlook(run: StoredRun) -> Outlook:
        title = "Forecast, not a measurement" if run.record.forecast else "Accuracy on the camera is unknown"
        name = "" if len(runs) == 1 else f": {run.label or run.name}"
        return Outlook(run, title + name, forecast_sentences(run.record), _is_measured(run))

    return list(map(outlook, shown))


def forecast_table(runs: Sequence[StoredRun]) -> Table | None:
    def row(run: StoredRun) -> list[str]:
        record, forecast = run.record, run.record.forecast
        cells = [record.data["tests"]["target"]["description"], kind_of(run)]
        for name, metrics in (("baseline", record.baseline_metrics), ("adapted", record.metrics)):
            scores = metrics.get("target")
            cells += [
                f"{forecast[name]:.1f}" if forecast else "none",
                f"{scores[scores['main']]:.1f}" if scores else "",
            ]
        return cells

    checked = [run for run in runs if _is_measured(run) and run.record.adapter and run.record.scenario == "adapted"]
    header = ["Test", "Model", "Baseline: forecast", "Baseline: measured", "Adapted: forecast", "Adapted: measured"]
    return Table(header, list(map(row, checked))) if any(run.record.forecast for run in checked) else None


def _is_measured(run: StoredRun) -> bool:
    return "target" in run.record.metrics
