"""From rendered skies to real ones: mIoU, and the cloud cover that `predict` reports.

    python benchmarks/clouds.py DATA OUTPUT [--sets ...] [--rows ...] [--seeds ...]

DATA holds hyta/, wsiseg/ and lenghu/, as docs/results.md describes. Finished runs are kept.
"""

import argparse
import base64
import csv
import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from mmseg_adapt.config import load_config
from mmseg_adapt.host import quiet_host
from mmseg_adapt.pick import pick
from mmseg_adapt.plan import Dataset
from mmseg_adapt.predict import predict
from mmseg_adapt.run import SegmentationRun
from pixel_adapt.experiments.runs.folder import FINAL_WEIGHTS
from pixel_adapt.experiments.runs.plan import TestSet
from pixel_adapt.experiments.runs.prediction import PredictOptions
from pixel_adapt.experiments.runs.record import read_record
from pixel_adapt.io.atomic import atomic_path, write_json
from pixel_adapt.io.image_sets import ImageFiles
from pixel_adapt.io.images import write_png
from pixel_adapt.metrics.segmentation import segmentation_scores

CONFIGS = {"wsiseg": "clouds/wsiseg.py", "hyta": "clouds/hyta.py", "lenghu": str(Path(__file__).with_name("lenghu.py"))}
HELD_OUT_CIRRUS = ["C[5-9]"]
ROWS: dict[str, dict[str, Any]] = {
    "baseline": {"adapt.scenario": "baseline"},
    "adapted": {},
    "five": {},  # the frames that `pick` chooses among the training frames, with their published labels
    "oracle": {"adapt.scenario": "oracle"},
    "blind": {"adapt.adapter": "blind"},
    "hsv": {"adapt.method": "hsv", "adapt.recipe": "plain"},
    "color": {"adapt.method": "color", "adapt.recipe": "plain"},
}


def data_root(data: Path, output: Path, name: str) -> Path:
    if name != "lenghu":
        return data / name
    if not (output / "lenghu_data").exists():
        with atomic_path(output / "lenghu_data") as folder:
            (folder / "frames").mkdir(parents=True)
            (folder / "labels").symlink_to(data / name)
            for path in (data / name).glob("*.json"):
                image = base64.b64decode(json.loads(path.read_bytes())["imageData"])
                (folder / "frames" / f"{path.stem}.jpg").write_bytes(image)
    return output / "lenghu_data"


def write_frames(dataset: Dataset, folder: Path, divisor: int = 1) -> Path:
    if not folder.exists():
        with atomic_path(folder) as partial:
            for path, image in zip(dataset.paths, ImageFiles(dataset.paths), strict=True):
                write_png(partial / f"{path.stem}.png", image // divisor)
    return folder


def covers(run: Path, dataset: Dataset, divisor: int) -> np.ndarray:
    """In percent; NaN for a flagged frame."""
    frames, output = write_frames(dataset, run.parent / f"test_{divisor}", divisor), run / f"cover_{divisor}"
    predict(run, frames, output, options=PredictOptions(pictures=False))
    rows = csv.DictReader((output / "cloud_cover.csv").read_text().splitlines())
    by_name = {Path(row["image"]).stem: float(row["cloud_cover"] or "nan") for row in rows}
    return 100 * np.array([by_name[path.stem] for path in dataset.paths])


def figures(root: Path, output: Path, name: str, row: str, seed: int) -> dict[str, float]:
    folder = output / name / f"{row}_{seed}"
    if (folder / "figures.json").exists():
        return json.loads((folder / "figures.json").read_text())
    options = {"adapt.data_root": str(root), "randomness.seed": seed, "work_dir": str(folder)}
    target = (cfg := load_config(CONFIGS[name], options | ROWS[row] | {"adapt.train_baseline": False})).adapt.target
    if row == "five":
        figures(root, output, name, "adapted", seed)
        if not (picked := output / name / "picked").exists():
            frames = write_frames(Dataset(target.train, "train", str(root)), output / name / "train")
            pick(output / name / f"adapted_{seed}", frames, picked)
        target.few_shot = {**target.train, "match": [path.stem for path in sorted(picked.glob("masks/*"))]}
    (run := SegmentationRun(cfg)).train(None, resume=True)
    test = run.plan.tests["target"].dataset
    full, half = (covers(folder, test, divisor) for divisor in (1, 2))
    found = {"mIoU": read_record(folder).metrics["target"]["mIoU"], "flagged, %": 100 * np.isnan(full).mean()}
    found["change at half brightness"] = np.nanmean(np.abs(half - full))
    found["largest change"] = np.nanmax(np.abs(half - full))
    if name != "lenghu":  # whose labels are partial
        truth = [100 * (labels == 1).sum() / (labels < 2).sum() for labels in test.masks or ()]
        found["error of cover"] = np.nanmean(np.abs(full - truth))
    if name == "hyta":
        cirrus = TestSet(Dataset({**target.test, "match": HELD_OUT_CIRRUS}, "cirrus", str(root)), "")
        found["cirrus mIoU"] = run.score(folder / FINAL_WEIGHTS, {"cirrus": cirrus}, row)["cirrus"]["mIoU"]
    if row == "adapted":
        run.cfg.model.type = "EncoderDecoder"
        found["mIoU, not refined"] = run.score(folder / FINAL_WEIGHTS, run.plan.tests, row)["target"]["mIoU"]
    write_json(folder / "figures.json", found)
    return found


def ratio_histograms(dataset: Dataset) -> Iterator[np.ndarray]:
    """For each image, counts of (B-R)/(B+R) in 200 bins, for sky and for cloud pixels."""
    for image, labels in zip(ImageFiles(dataset.paths), dataset.masks or (), strict=True):
        red, _, blue = image.astype(float).transpose(2, 0, 1)
        ratio = (blue - red) / np.maximum(blue + red, 1)
        yield np.stack([np.histogram(ratio[labels == label], 200, (-1, 1))[0] for label in (0, 1)])


def otsu(counts: np.ndarray) -> int:
    below, sums = counts.cumsum()[:-1], (counts * np.arange(len(counts))).cumsum()
    between = (sums[-1] * below / max(counts.sum(), 1) - sums[:-1]) ** 2 / np.maximum(below * (counts.sum() - below), 1)
    return int(between.argmax()) + 1


def threshold_miou(histograms: list[np.ndarray], cuts: list[int]) -> float:
    counts = np.zeros((2, 2), int)
    for histogram, cut in zip(histograms, cuts, strict=True):
        counts += np.stack([histogram[:, cut:].sum(axis=1), histogram[:, :cut].sum(axis=1)], axis=1)
    return segmentation_scores(counts, ["sky", "cloud"])["mIoU"]


def threshold_scores(root: Path, name: str) -> Iterator[tuple[str, str, float]]:
    target = load_config(CONFIGS[name]).adapt.target
    train = list(ratio_histograms(Dataset(target.train, "train", str(root))))
    best = max(range(200), key=lambda cut: threshold_miou(train, [cut] * len(train)))
    cirrus = {"cirrus mIoU": {**target.test, "match": HELD_OUT_CIRRUS}} if name == "hyta" else {}
    for column, settings in ({"mIoU": target.test} | cirrus).items():
        test = list(ratio_histograms(Dataset(settings, "test", str(root))))
        yield "Otsu", column, threshold_miou(test, [otsu(counts.sum(axis=0)) for counts in test])
        yield "tuned threshold", column, threshold_miou(test, [best] * len(test))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--sets", nargs="+", default=CONFIGS, choices=CONFIGS)
    parser.add_argument("--rows", nargs="+", default=ROWS, choices=ROWS)
    parser.add_argument("--seeds", nargs="+", default=[0, 1, 2], type=int)
    args, table = parser.parse_args(), defaultdict(list)
    output = args.output.absolute()
    with quiet_host():
        for name in args.sets:
            root = data_root(args.data.absolute(), output, name)
            for row, seed in product(args.rows, args.seeds):
                for column, value in figures(root, output, name, row, seed).items():
                    table[name, column, row].append(value)
            for row, column, value in threshold_scores(root, name):
                table[name, column, row].append(value)
    for key, values in sorted(table.items(), key=lambda item: item[0][:2]):
        print(f"| {' | '.join(key)} | {np.mean(values):.1f} ({', '.join(f'{value:.1f}' for value in values)}) |")


if __name__ == "__main__":
    main()
