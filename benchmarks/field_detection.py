"""Mask AP on Penn-Fudan at 256 rows, under three cameras of the product and four that share no code with it.

    python benchmarks/field_detection.py PENN_FUDAN OUTPUT [--rows ...] [--folds ...] [--cameras ...] [--jobs N]

Each run also scores the baseline. Finished runs in OUTPUT are kept, and the tables need only their run.json files.
The fold `tuning` is for choosing settings.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from field_cameras import CAMERAS
from PIL import Image

from pixel_adapt.experiments.runs.folder import FINAL_WEIGHTS, copy_training
from pixel_adapt.experiments.runs.record import RunRecord, read_record
from pixel_adapt.experiments.runs.shared_scores import STUDY_VARIABLE
from pixel_adapt.io.atomic import atomic_path
from pixel_adapt.io.digests import seed_for
from pixel_adapt.io.images import write_png
from pixel_adapt.io.shipped_configs import SHIPPED

SPECS = {"C": "camera:C", "F": "camera:F", "heif": "heif:47"}
NAMES = (*SPECS, "night", "fog", "motion", "cctv")
FOLDS = ("fold1", "fold2", "fold3")
ORACLE_DRAWS = 6  # of each training image, which is about as often as the oracle sees it
# The backbone and the pyramid of base_mask_rcnn.yaml, under the narrow heads
RESNET50 = {
    "MODEL.WEIGHTS": "timm://resnet50.a1_in1k",
    "MODEL.RESNETS.DEPTH": 50,
    "MODEL.RESNETS.RES2_OUT_CHANNELS": 256,
    "MODEL.FPN.OUT_CHANNELS": 256,
    "ADAPT.CLEAN.MAX_ITER": 500,
    "ADAPT.CLEAN.BASE_LR": 0.0002,
    "SOLVER.BASE_LR": 0.0001,
}
RECIPE = {"SOLVER.MAX_ITER": 275}  # with the calibration, as long as the oracle's 300
ROWS: dict[str, dict[str, object]] = {
    "oracle": {"ADAPT.SCENARIO": "oracle"},
    "calibrated": {"ADAPT.RECIPE": "calibrate"},
    "adapted": RECIPE,
    "blind": {"ADAPT.ADAPTER": "blind", **RECIPE},
    "blind-plain": {"ADAPT.ADAPTER": "blind", "ADAPT.RECIPE": "plain"},
}
FORECAST_ROWS = ("calibrated", "adapted")

Cell = tuple[str, str]
"""A fold and a camera."""


def write_set(original: Path, folder: Path, camera: str) -> None:
    """Each draw has a folder, and the first serves as the target's footage and test set."""
    for path in sorted((original / "PNGImages").glob("*.png")):
        image, mask = Image.open(path).convert("RGB"), Image.open(original / f"PedMasks/{path.stem}_mask.png")
        size = (round(256 * image.width / image.height), 256)
        pixels = np.asarray(image.resize(size, Image.Resampling.BILINEAR))
        labels = np.asarray(mask.resize(size, Image.Resampling.NEAREST))
        for draw in range(ORACLE_DRAWS) if camera in CAMERAS else [""]:
            taken = CAMERAS[camera](pixels, seed_for(path.stem, draw)) if camera in CAMERAS else pixels
            write_png(folder / "PNGImages" / str(draw) / path.name, taken)
            write_png(folder / "PedMasks" / str(draw) / path.name, labels)


def write_once(original: Path, root: Path, camera: str) -> None:
    if not (root / "data" / camera).exists():
        with atomic_path(root / "data" / camera) as folder:
            write_set(original, folder, camera)


def patterns(fold: str, split: str) -> list[str]:
    config = yaml.safe_load((SHIPPED / f"penn_fudan/{fold}.yaml").read_text())
    return config["ADAPT"]["SOURCE"].get(split, {}).get("MATCH") or patterns(Path(config["_BASE_"]).stem, split)


def target(root: Path, fold: str, camera: str, row: str) -> dict[str, object]:
    """The keys that name the camera, and what the row may use of it."""
    if camera in SPECS:
        return {"ADAPT.TARGET.DISTORTION": SPECS[camera]}

    def images(key: str, split: str, draw: str, has_labels: bool = True) -> dict[str, object]:
        data = root / "data" / camera
        found = {f"{key}.IMAGES": data / "PNGImages" / draw, f"{key}.MATCH": json.dumps(patterns(fold, split))}
        return found | ({f"{key}.LABELS": data / "PedMasks" / draw} if has_labels else {})

    keys = {"ADAPT.TARGET.DISTORTION": ""} | images("ADAPT.TARGET.TEST", "TEST", "0")
    if row == "oracle":
        return keys | images("ADAPT.TARGET.TRAIN", "TRAIN", "")
    return keys if "ADAPT.ADAPTER" in ROWS[row] else keys | images("ADAPT.TARGET", "SPARE", "0", has_labels=False)


def train(root: Path, fold: str, folder: Path, settings: dict[str, object]) -> None:
    if not (folder / "run.json").exists():
        command = [sys.executable, "-m", "pixel_adapt", "train-net", "--config-file", f"penn_fudan/{fold}.yaml"]
        settings = {"OUTPUT_DIR": folder, "ADAPT.DATA_ROOT": root / "data/clean"} | settings
        subprocess.run([*command, "--resume", *(str(word) for pair in settings.items() for word in pair)], check=True)


def baseline_folder(root: Path, fold: str) -> Path:
    return root / "baseline" / (FOLDS[0] if fold == "tuning" else fold)


def run(root: Path, row: str, fold: str, camera: str, shared: dict[str, object]) -> None:
    folder = root / row / fold / camera
    if "ADAPT.ADAPTER" in ROWS[row]:  # one training serves every camera
        for finished in folder.parent.glob("*/run.json"):
            copy_training(finished.parent, folder)
    start = {"MODEL.WEIGHTS": baseline_folder(root, fold) / FINAL_WEIGHTS, "ADAPT.CLEAN.MAX_ITER": 0}
    train(root, fold, folder, shared | start | target(root, fold, camera, row) | ROWS[row])


def run_all(args: argparse.Namespace, root: Path) -> None:
    """In rounds, each of which needs the one before. A run that fails does not stop the others of its round."""
    shared = {"SOLVER.AMP.ENABLED": args.amp, "DATALOADER.NUM_WORKERS": 0} | (RESNET50 if args.resnet50 else {})
    baselines = sorted({baseline_folder(root, fold) for fold in args.folds})
    inputs = [partial(train, root, one.name, one, shared | {"ADAPT.SCENARIO": "baseline"}) for one in baselines]
    inputs += [partial(write_once, args.original, root, camera) for camera in args.cameras if camera not in SPECS]
    trained, copied = [], []
    for fold, row, camera in product(args.folds, args.rows, args.cameras):
        is_copy = "ADAPT.ADAPTER" in ROWS[row] and camera != args.cameras[0]
        (copied if is_copy else trained).append(partial(run, root, row, fold, camera, shared))
    os.environ[STUDY_VARIABLE] = os.urandom(8).hex()  # so that the runs share the baseline's scores
    write_once(args.original, root, "clean")
    with ProcessPoolExecutor(args.jobs) as pool:
        for works in (inputs, trained, copied):
            for future in [pool.submit(work) for work in works]:
                future.result()


def read_rows(
    root: Path, rows: list[str], folds: Iterable[str], cameras: Iterable[str]
) -> dict[str, dict[Cell, RunRecord]]:
    """The cells that all rows with a finished run have."""
    cells = list(product(folds, cameras))
    done = {row: [cell for cell in cells if root.joinpath(row, *cell, "run.json").exists()] for row in rows}
    cells = [cell for cell in cells if all(cell in own for own in done.values() if own)]
    return {
        row: {cell: read_record(root.joinpath(row, *cell)) for cell in cells} for row in rows if done[row] and cells
    }


def print_table(heads: list[str], lines: Iterable[list[str]]) -> None:
    print("\n".join(["", f"| {' | '.join(heads)} |", "|---" * len(heads) + "|"]))
    print("\n".join(f"| {' | '.join(line)} |" for line in lines))


def by_camera(values: dict[Cell, Any]) -> dict[str, list[Any]]:
    return {name: [value for cell, value in values.items() if cell[1] == name] for _, name in values}


def with_interval(values: np.ndarray, form: str) -> str:
    """The first value is the measured one, and the others come from redrawn test images."""
    return "{} ({} to {})".format(*(format(one, form) for one in (values[0], *np.quantile(values[1:], [0.025, 0.975]))))


def print_scores(records: dict[str, dict[Cell, RunRecord]]) -> None:
    """Means over the folds. All runs of a fold redraw the same test images, so the intervals are paired."""
    scores = {"baseline": {cell: record.baseline_metrics for cell, record in next(iter(records.values())).items()}}
    scores |= {row: {cell: record.metrics for cell, record in own.items()} for row, own in records.items()}
    means, lines = {}, []
    for row, own in scores.items():
        means[row] = np.mean([[one["target"]["AP"], *one["target"]["resampled"]] for one in own.values()], 0)
        figures = [np.mean([one["target"]["AP"] for one in folds]) for folds in by_camera(own).values()]
        figures += [means[row][0], np.mean([one["clean"]["AP"] for one in own.values()])]
        lines.append([row, *(f"{figure:.1f}" for figure in figures)])
    print_table([f"Mask AP, {len(scores['baseline'])} cells", *by_camera(scores["baseline"]), "Mean", "Clean"], lines)
    if "oracle" not in means:
        return
    controls = [row for row in means if row not in ("baseline", *FORECAST_ROWS)]
    gap = means["oracle"] - means["baseline"]
    lines = [
        [row, with_interval((own - means["baseline"]) / gap, ".0%")]
        + ["" if control == row else with_interval(own - means[control], "+.1f") for control in controls]
        for row, own in means.items()
        if row not in ("baseline", "oracle")
    ]
    print_table(["Row", "Gap closed", *(f"Over {control}" for control in controls)], lines)


def print_forecasts(records: dict[str, dict[Cell, RunRecord]]) -> None:
    """The forecast minus the measured AP, fold by fold. A dash is a forecast that was withheld."""

    def errors(row: str, key: str) -> dict[Cell, float | None]:
        return {
            cell: one.forecast
            and one.forecast[key] - (one.baseline_metrics if key == "baseline" else one.metrics)["target"]["AP"]
            for cell, one in records[row].items()
        }

    if not (rows := [row for row in FORECAST_ROWS if row in records]):
        return
    found, lines = {"baseline": errors(rows[0], "baseline")} | {row: errors(row, "adapted") for row in rows}, []
    for row, own in found.items():
        sizes = [abs(error) for error in own.values() if error is not None]
        line = [", ".join("–" if one is None else f"{one:+.1f}" for one in folds) for folds in by_camera(own).values()]
        summary = [f"{np.mean(sizes):.1f}", f"{max(sizes):.1f}"] if sizes else ["", ""]
        lines.append([row, *line, *summary, f"{len(own) - len(sizes)} of {len(own)}"])
    print_table(["Forecast error", *by_camera(found["baseline"]), "Mean absolute", "Worst", "Withheld"], lines)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("original", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--resnet50", action="store_true", help="in place of ResNet-18; give it an OUTPUT of its own")
    parser.add_argument("--amp", action="store_true", help="faster on a GPU, or on a CPU that has bfloat16")
    parser.add_argument("--rows", nargs="+", default=ROWS, choices=ROWS)
    parser.add_argument("--tables-only", action="store_true", help="of the runs that have finished")
    parser.add_argument("--folds", nargs="+", default=FOLDS, choices=(*FOLDS, "tuning"))
    parser.add_argument("--cameras", nargs="+", default=NAMES, choices=NAMES)
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time; set OMP_NUM_THREADS to the cores of each")
    args = parser.parse_args()
    if not args.tables_only:
        run_all(args, args.output.absolute())
    if records := read_rows(args.output, list(args.rows), args.folds, args.cameras):
        print_scores(records)
        print_forecasts(records)


if __name__ == "__main__":
    main()
