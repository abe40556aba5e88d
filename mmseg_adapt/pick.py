"""The MMSegmentation side of `pixel-adapt pick`."""

from pathlib import Path

from mmseg_adapt.host import quiet_host
from mmseg_adapt.stored_config import no_imports_by_name
from mmseg_adapt.stored_run import StoredRun
from pixel_adapt.experiments.runs.prediction import building, checked_weights, host_arguments
from pixel_adapt.experiments.skies.picking import pick_frames
from pixel_adapt.runtime import console


@no_imports_by_name()
def pick(run_dir: Path, source: Path, output: Path, mask: Path | None = None, count: int = 5) -> None:
    """Write the `count` frames that stand best for all of `source`, with the run's predictions as labels to correct."""
    run = StoredRun(run_dir, mask)
    with building(run_dir):
        model = run.load_model(checked_weights(run_dir, run.record.weights))
    pick_frames(source, output, count, run.region, run.classes, lambda sky: run.classify([model], sky)[0])


if __name__ == "__main__":
    with console.command(), quiet_host():
        (run_dir, source, output, *mask), options = host_arguments()
        pick(run_dir, source, output, next(iter(mask), None), options["count"])
