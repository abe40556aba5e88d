"""The commands that run many trainings, and compare their results."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.record import RECORD_NAME
from pixel_adapt.io.assignments import split_assignments
from pixel_adapt.io.settings import parse_assignments
from pixel_adapt.runtime import console

Assignments = list[str] | None


def study(
    config: Annotated[str, Argument(metavar="CONFIG", help="A path, or a shipped study such as demo.yaml.")],
    output: Annotated[Path | None, Option(metavar="DIR", help="Gets the runs and report.html.")] = None,
    options: Annotated[
        Assignments, Option("--set", metavar="KEY=VALUE", help="A host's setting, for every run.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the work, and estimate its time.")] = False,
    devices: Annotated[str, Option(metavar="LIST", help="One run at a time on each, such as 0,1 or cpu,cpu.")] = "",
    slurm: Annotated[
        Assignments, Option(metavar="KEY=VALUE", help="Submit to Slurm with this submitit parameter.")
    ] = None,
) -> None:
    """Run a matrix of trainings, and report on it. The same command carries on after a stop."""
    from pixel_adapt.experiments.reports.writing import check_report_is_free, write_report
    from pixel_adapt.experiments.studies.matrix import read_study
    from pixel_adapt.experiments.studies.running import describe_work, run_cells

    planned, names = read_study(config, parse_assignments(options or [])), devices.replace(",", " ").split()
    if not all(re.fullmatch(r"cpu|\d+", name) for name in names):
        raise InputError(f"--devices takes GPU numbers or cpu, such as 0,1, not '{devices}'.")
    output = (output or Path("output", planned.name)).expanduser()
    if dry_run:
        print("\n".join(describe_work(planned, output, max(len(names), 1))))
        return
    check_report_is_free(output)
    failures = run_cells(planned.cells, output, names, split_assignments(slurm) if slurm else None)
    # A failed cell's folder may hold the record of a run with other settings.
    finished = [output / cell.folder for cell in planned.cells if cell.folder not in failures]
    if finished := [folder for folder in finished if (folder / RECORD_NAME).exists()]:
        reasons = [f"{folder}: {why}" for folder, why in failures.items()]
        _print(write_report(finished, output, reasons, root=output), output)
    if failures:
        raise InputError(f"{len(failures)} of {len(planned.cells)} runs failed. The same command tries them again.")


def report(
    run_dirs: Annotated[list[Path], Argument(metavar="RUN_DIR...", help="Runs, or folders that hold runs.")],
    output: Annotated[Path | None, Option(metavar="DIR", help="By default the one RUN_DIR, or else here.")] = None,
    predictions: Annotated[bool, Option(help="Show the example predictions that runs have stored.")] = True,
) -> None:
    """Write one HTML page, and Markdown, CSV and JSON, that compare runs."""
    from pixel_adapt.experiments.reports.writing import write_report

    output = output or (run_dirs[0] if len(run_dirs) == 1 else Path())
    _print(write_report(run_dirs, output, predict=predictions), output)


def _print(answers: list[str], output: Path) -> None:
    print("\n".join(answers))
    console.say(f"The report is {output / 'report.html'}")
