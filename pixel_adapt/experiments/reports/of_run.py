"""The report that a calibration leaves in its own folder."""

from pathlib import Path

from pixel_adapt.experiments.runs.recipe import CALIBRATE
from pixel_adapt.experiments.runs.record import LABEL_NAME, RunRecord


def report_calibration(result: tuple[RunRecord, Path] | None) -> None:
    """`result` is from `Run.main`. A run in a study is reported with the others."""
    if not result:
        return
    record, folder = result
    if record.data.get("recipe") == CALIBRATE.name and folder.is_dir() and not (folder / LABEL_NAME).exists():
        from pixel_adapt.experiments.reports.writing import write_report  # Matplotlib is slow to import

        write_report([folder], folder)
        print(f"The report is {folder / 'report.html'}")
