"""Mask AP on Penn-Fudan's first fold at 256 rows, under the field cameras.

    python benchmarks/field_detection.py PENN_FUDAN OUTPUT [ROW...]

The rows are `oracle`, `blind` and `adapted`; each run also scores the baseline. Finished runs in OUTPUT are kept.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from field_cameras import CAMERAS
from PIL import Image

from pixel_adapt.experiments.runs.folder import copy_training
from pixel_adapt.experiments.runs.record import read_record
from pixel_adapt.io.atomic import atomic_path
from pixel_adapt.io.digests import seed_for
from pixel_adapt.io.image_sets import matching
from pixel_adapt.io.images import write_png

NAMES = ("night", "fog", "motion", "cctv")
SPLITS = {
    "train": ["FudanPed000[3456]?", "PennPed000[45678]?"],
    "test": ["FudanPed000[12]?", "PennPed000[123]?"],
    "target": ["FudanPed000[07]?", "PennPed000[09]?"],
}
ORACLE_DRAWS = 6  # of each training image, which is about as often as the oracle sees it
# The recipe's iterations are slower, so it gets fewer in the same time.
ROWS = {
    "oracle": ["ADAPT.SCENARIO", "oracle"],
    "blind": ["SOLVER.MAX_ITER", "210"],
    "adapted": ["SOLVER.MAX_ITER", "210"],
}


def write_set(original: Path, folder: Path, camera: str) -> None:
    for split, patterns in SPLITS.items():
        for path in matching(sorted((original / "PNGImages").glob("*.png")), patterns, split):
            image, mask = Image.open(path).convert("RGB"), Image.open(original / f"PedMasks/{path.stem}_mask.png")
            size = (round(256 * image.width / image.height), 256)
            pixels = np.asarray(image.resize(size, Image.Resampling.BILINEAR))
            for draw in range(ORACLE_DRAWS if split == "train" and camera in CAMERAS else 1):
                taken = CAMERAS[camera](pixels, seed_for(path.stem, draw)) if camera in CAMERAS else pixels
                name = f"{path.stem}_{draw}.png"
                write_png(folder / split / "images" / name, taken)
                write_png(folder / split / "masks" / name, np.asarray(mask.resize(size, Image.Resampling.NEAREST)))


def labeled(key: str, folder: Path) -> list[str]:
    return [f"ADAPT.{key}.IMAGES", str(folder / "images"), f"ADAPT.{key}.LABELS", str(folder / "masks")]


def train(folder: Path, *settings: str) -> None:
    if not (folder / "run.json").exists():
        command = [sys.executable, "-m", "pixel_adapt", "train-net", "--config-file", "slim_mask_rcnn.yaml"]
        subprocess.run([*command, "OUTPUT_DIR", str(folder), *settings], check=True)


def main(original: str, output: str, *rows: str) -> None:
    root = Path(output).absolute()
    for name in ("clean", *NAMES):
        if not (root / "data" / name).exists():
            with atomic_path(root / "data" / name) as folder:
                write_set(Path(original), folder, name)
    source = labeled("SOURCE.TRAIN", root / "data/clean/train") + labeled("SOURCE.TEST", root / "data/clean/test")
    train(root / "baseline", *source, "ADAPT.SCENARIO", "baseline")
    source += ["MODEL.WEIGHTS", str(root / "baseline/model_final.pth"), "ADAPT.CLEAN.MAX_ITER", "0"]
    lines = ["| Trained on | Camera | Baseline | AP | AP on clean images |", "|---|---|---|---|---|"]
    for row in rows or ROWS:
        for name in NAMES:
            data, folder = root / "data" / name, root / row / name
            own = {
                "oracle": labeled("TARGET.TRAIN", data / "train"),
                "blind": ["ADAPT.ADAPTER", "blind"],
                "adapted": ["ADAPT.TARGET.IMAGES", str(data / "target/images")],
            }[row]
            if row == "blind" and name != NAMES[0]:
                copy_training(root / row / NAMES[0], folder)
                own = [*own, "--resume"]
            train(folder, *source, *labeled("TARGET.TEST", data / "test"), *ROWS[row], *own)
            record = read_record(folder)
            scores = (record.baseline_metrics["target"], record.metrics["target"], record.metrics["clean"])
            lines.append(f"| {row} | {name} | " + " | ".join(f"{one['AP']:.1f}" for one in scores) + " |")
    print("\n".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
