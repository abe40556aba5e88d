"""The commands that use a finished run's model."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pixel_adapt.cli.options import TargetMask
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.hosts import run_in_host
from pixel_adapt.experiments.runs.record import read_record

RunDir = Annotated[Path, Argument(metavar="RUN_DIR", help="The output folder of a finished run.")]
Modules = Annotated[
    list[str] | None,
    Option("--import", metavar="MODULE", help="An installed module that registers the model's own parts."),
]


def predict(
    run_dir: RunDir,
    source: Annotated[
        Path, Option("--input", metavar="DIR|FILE|VIDEO", help="An image, a folder of them, or a video.")
    ],
    output: Annotated[Path, Option(metavar="DIR", help="Gets masks and overlays, and for skies the cloud cover.")],
    min_score: Annotated[
        float | None, Option(metavar="X", min=0, max=1, help="For detections; 0.5 by default.")
    ] = None,
    match: Annotated[
        list[str] | None,
        Option(metavar="PATTERN", help="Only files whose names fit, such as '*_day*'. May be repeated."),
    ] = None,
    pictures: Annotated[
        bool, Option(help="Write overlays. Without them, a model for skies writes only its table.")
    ] = True,
    target_mask: TargetMask = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="Skies: the zone of the camera's clock, such as UTC or Europe/Berlin.")
    ] = None,
    site: Annotated[
        tuple[float, float] | None,
        Option(metavar="LAT LON", help="Skies: degrees north and east, for the sun's elevation."),
    ] = None,
    max_zenith: Annotated[
        float | None, Option(metavar="DEGREES", help="Skies: solid-angle cover ends at this angle; 80 by default.")
    ] = None,
    field_of_view: Annotated[
        float | None, Option(metavar="DEGREES", help="Skies: the angle across a fisheye's disc; 180 by default.")
    ] = None,
    frame_interval: Annotated[
        float | None, Option(metavar="SECONDS", help="Skies: the time between a time-lapse video's frames.")
    ] = None,
    modules: Modules = None,
) -> None:
    """Predict on new images or a video with a run's model, beside its baseline."""
    host = read_record(run_dir).host
    given = {"timezone": timezone, "site": site, "max_zenith": max_zenith, "field_of_view": field_of_view}
    station = {key: value for key, value in (given | {"frame_interval": frame_interval}).items() if value is not None}
    if (misplaced := [*station, *["target_mask"] * bool(target_mask)]) and host != "mmsegmentation":
        raise InputError(
            f"--{misplaced[0].replace('_', '-')} is for cloud cover, and this is a Detectron2 run. Leave it out."
        )
    if min_score is not None and host != "detectron2":
        raise InputError("--min-score is for detections, and this is a segmentation run. Leave it out.")
    options = {"match": match or [], "pictures": pictures, "station": station}
    options |= {} if min_score is None else {"min_score": min_score}
    _hand_over(host, "predict", [run_dir, source, output, target_mask], options, modules)


def pick(
    run_dir: RunDir,
    source: Annotated[Path, Option("--input", metavar="DIR|VIDEO", help="The camera's footage.")],
    output: Annotated[Path, Option(metavar="DIR", help="A new folder. It gets images/ and masks/.")],
    count: Annotated[int, Option(metavar="N", min=1, max=100)] = 5,
    target_mask: TargetMask = None,
    modules: Modules = None,
) -> None:
    """Pick the most representative sky frames, and write the model's labels for you to correct."""
    from pixel_adapt.metrics.cloud_cover import cloud_numbers

    if (record := read_record(run_dir)).host != "mmsegmentation" or not cloud_numbers(record.data["classes"]):
        raise InputError(f"pick is for skies, and the run in {run_dir} does not segment clouds.")
    _hand_over(record.host, "pick", [run_dir, source, output, target_mask], {"count": count}, modules)


def _hand_over(host: str, job: str, paths: list[Path | None], options: object, modules: list[str] | None) -> None:
    imports = [f"--import={module}" for module in modules or []]
    run_in_host(host, job, [*imports, f"--options={json.dumps(options)}", "--", *map(str, filter(None, paths))])
