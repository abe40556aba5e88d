"""A run's scores as the table that ends a training command."""

from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from pixel_adapt.experiments.runs.forecast_text import forecast_sentences
from pixel_adapt.experiments.runs.record import RunRecord, Scores
from pixel_adapt.io.shipped_configs import SHIPPED


def print_results(record: RunRecord, place: Path, template: str, guide: str) -> None:
    """`template`, a shipped config, and `guide` are where a user of sample data goes next."""
    console = Console(markup=False, emoji=False, highlight=False)
    compared = bool(record.baseline_metrics)
    for role, scores in record.metrics.items():
        test = record.data["tests"][role]
        console.print(f"\n{scores['metric']} on {test['images']} {test['description']}", soft_wrap=True)
        table = Table("", box=box.SIMPLE_HEAD, show_edge=False)
        for heading in ("baseline", record.scenario, "change") if compared else (record.scenario,):
            table.add_column(heading, justify="right")
        before = _rows(record.baseline_metrics[role]) if compared else {}
        for name, value in _rows(scores).items():
            cells = [f"{before[name]:.1f}", f"{value:.1f}", f"{value - before[name]:+.1f}"] if compared else []
            table.add_row(name, *(cells or [f"{value:.1f}"]))
        console.print(table)
    if "target" not in record.metrics:
        print("\nThere is no labelled target test set, so accuracy on the target was not measured.")
    if record.scenario == "adapted" and (sentences := forecast_sentences(record)):
        print("\nForecast, from no target label:" if record.forecast else "", *sentences, sep="\n")
    print(f"\nResults are in {place}")
    if record.data["sample"]:
        print(f"\nThis was generated sample data. For your own, copy {SHIPPED / template} and fill in your folders.")
        print(f"{guide} walks through it.")


def _rows(scores: Scores, max_classes: int = 20) -> dict[str, float]:
    rows = {name: value for name, value in scores.items() if isinstance(value, float)}
    if 1 < len(scores["classes"]) <= max_classes:
        main = scores["main"].removeprefix("m")  # a class has an IoU where the whole has an mIoU
        rows |= {f"  {name} {main}": figures[main] for name, figures in scores["classes"].items()}
    return rows
