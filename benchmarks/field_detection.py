"""Mask AP on Penn-Fudan at 256 rows, under three cameras of the product and four that share no code with it.

    python benchmarks/field_detection.py PENN_FUDAN OUTPUT [--rows ...] [--folds ...] [--cameras ...]

Each run also scores the baseline. Finished runs in OUTPUT are kept. The fold `tuning` is for choosing settings.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import yaml
from field_cameras import CAMERAS
from PIL import Image

from pixel_adapt.experiments.runs.folder import FINAL_WEIGHTS, copy_training
from pixel_adapt.experiments.runs.record import read_record
from pixel_adapt.io.atomic import atomic_path
from pixel_adapt.io.digests import seed_for
from pixel_adapt.io.images import write_png
from pixel_adapt.io.shipped_configs import SHIPPED

SPECS = {"C": "camera:C", "F": "camera:F", "heif": "heif:47"}
NAMES = (*SPECS, "night", "fog", "motion", "cctv")
FOLDS = ("fold1", "fold2", "fold3")
ORACLE_DRAWS = 6  # of each training image, which is about as often as the oracle sees it
QUICK = {"SOLVER.AMP.ENABLED": True, "DATALOADER.NUM_WORKERS": 0}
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
}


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


def run(root: Path, row: str, fold: str, camera: str, shared: dict[str, object]) -> None:
    trained_on = FOLDS[0] if fold == "tuning" else fold
    baseline, folder = root / "baseline" / trained_on, root / row / fold / camera
    train(root, trained_on, baseline, shared | {"ADAPT.SCENARIO": "baseline"})
    if "ADAPT.ADAPTER" in ROWS[row]:  # one training serves every camera
        for finished in folder.parent.glob("*/run.json"):
            copy_training(finished.parent, folder)
    start = {"MODEL.WEIGHTS": baseline / FINAL_WEIGHTS, "ADAPT.CLEAN.MAX_ITER": 0}
    train(root, fold, folder, shared | start | target(root, fold, camera, row) | ROWS[row])


def print_table(root: Path) -> None:
    """Over the cells that have an oracle, for the rows that have them all. Intervals are paired, over test images."""
    if not (cells := sorted(path.parent.relative_to(root / "oracle") for path in root.glob("oracle/*/*/run.json"))):
        return
    rows = [path.name for path in sorted(root.iterdir()) if all((path / cell / "run.json").exists() for cell in cells)]
    scores = {"baseline": [read_record(root / "oracle" / cell).baseline_metrics for cell in cells]}
    scores |= {row: [read_record(root / row / cell).metrics for cell in cells] for row in rows}
    means = {
        row: np.mean([[one["target"]["AP"], *one["target"]["resampled"]] for one in scores[row]], 0) for row in scores
    }
    print("| Row |", *(f"{cell} |" for cell in cells), "Mean | Over the oracle | Gap closed | Clean |")
    for row, own in scores.items():
        closed = (means[row] - means["baseline"]) / (means["oracle"] - means["baseline"])
        figures = [f"{one['target']['AP']:.1f}" for one in own] + [f"{means[row][0]:.1f}"]
        for values, form in (
            (means[row] - means["oracle"], "{:+.1f} ({:+.1f} to {:+.1f})"),
            (closed, "{:.0%} ({:.0%} to {:.0%})"),
        ):
            figures.append(form.format(values[0], *np.quantile(values[1:], [0.025, 0.975])))
        print(f"| {row} | {' | '.join(figures)} | {np.mean([one['clean']['AP'] for one in own]):.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("original", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--resnet50", action="store_true", help="in place of ResNet-18; give it an OUTPUT of its own")
    parser.add_argument("--rows", nargs="*", default=ROWS, choices=ROWS)
    parser.add_argument("--folds", nargs="+", default=FOLDS, choices=(*FOLDS, "tuning"))
    parser.add_argument("--cameras", nargs="+", default=NAMES, choices=NAMES)
    args = parser.parse_args()
    root, shared = args.output.absolute(), QUICK | (RESNET50 if args.resnet50 else {})
    for name in ("clean", *(name for name in NAMES if name not in SPECS)):
        if not (root / "data" / name).exists():
            with atomic_path(root / "data" / name) as folder:
                write_set(args.original, folder, name)
    for fold in args.folds:
        for row in args.rows:
            for camera in args.cameras:
                run(root, row, fold, camera, shared)
    print_table(root)


if __name__ == "__main__":
    main()
