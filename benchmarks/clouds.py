"""What the cloud study lacks: cirrus alone, recoloured skies, the host's jitter and thresholds, trained plainly.

Finished runs are kept, so it can be resumed.

python benchmarks/clouds.py HYTA_FOLDER WSISEG_FOLDER [OUTPUT]
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mmseg_adapt.config import load_config
from mmseg_adapt.host import quiet_host
from mmseg_adapt.models import load_model, score_model
from mmseg_adapt.plan import Dataset
from mmseg_adapt.run import SegmentationRun
from pixel_adapt.experiments.runs.folder import FINAL_WEIGHTS
from pixel_adapt.experiments.runs.plan import TestSet
from pixel_adapt.io.image_sets import ImageFiles
from pixel_adapt.metrics.segmentation import segmentation_scores

SEEDS = (0, 1, 2)
HELD_OUT_CIRRUS = ["C[5-9]"]
OTHER_COLORS = "warmth:0.3+saturation:-0.5+gamma:1.3"
ROWS: dict[str, dict[str, Any]] = {
    "synthetic only": {"adapt.scenario": "baseline"},
    "color-plus": {"adapt.method": "color-plus"},
    "color": {"adapt.method": "color"},
    "oracle": {"adapt.scenario": "oracle"},
    "hsv": {"adapt.method": "hsv"},
    "blind colour jitter": {"adapt.scenario": "baseline"},
}


def network_scores(name: str, root: str, row: str, seed: int, output: Path, recolored: bool) -> dict[str, float]:
    folder = output / f"{name}{'-recoloured' * recolored}" / f"{row.replace(' ', '-')}-{seed}"
    options = {"adapt.data_root": root, "adapt.train_baseline": False, "randomness.seed": seed, "work_dir": str(folder)}
    cfg = load_config(f"clouds/{name}.py", options | ROWS[row] | {"adapt.recipe": "plain"})
    source, target = cfg.adapt.source, cfg.adapt.target
    if row == "blind colour jitter":
        cfg.train_pipeline.insert(-1, {"type": "PhotoMetricDistortion"})
    if recolored:
        source.update(test=target.test, spare=target.train)
        target.update(images="", train=None, test=None, distortion=OTHER_COLORS)
    run = SegmentationRun(cfg)
    tests = {f"{name}{', recoloured' * recolored}": run.plan.tests["target"]}
    if name == "hyta" and not recolored:
        tests["hyta, cirrus"] = TestSet(Dataset({**target.test, "match": HELD_OUT_CIRRUS}, "cirrus", root), "")
    if recolored and ROWS[row].get("adapt.scenario") == "baseline":
        folder = output / name / folder.name
    else:
        run.train(None, resume=False)
    scores = score_model(run.cfg, load_model(run.cfg, folder / FINAL_WEIGHTS), tests, row)
    return {column: figures["mIoU"] for column, figures in scores.items()}


def ratio_histograms(dataset: Dataset) -> Iterator[np.ndarray]:
    """For each image, counts of (B-R)/(B+R) in 200 bins, for sky and for cloud pixels."""
    for image, labels in zip(ImageFiles(dataset.paths), dataset.masks or (), strict=True):
        red, _, blue = image.astype(float).transpose(2, 0, 1)
        ratio = (blue - red) / np.maximum(blue + red, 1)
        yield np.stack([np.histogram(ratio[labels == label], 200, (-1, 1))[0] for label in (0, 1)])


def otsu(counts: np.ndarray) -> int:
    below, sums = counts.cumsum()[:-1], (counts * np.arange(len(counts))).cumsum()
    between = (sums[-1] * below / counts.sum() - sums[:-1]) ** 2 / np.maximum(below * (counts.sum() - below), 1)
    return int(between.argmax()) + 1


def threshold_miou(histograms: list[np.ndarray], cuts: list[int]) -> float:
    counts = np.zeros((2, 2), int)
    for histogram, cut in zip(histograms, cuts, strict=True):
        counts += np.stack([histogram[:, cut:].sum(axis=1), histogram[:, :cut].sum(axis=1)], axis=1)
    return segmentation_scores(counts, ["sky", "cloud"])["mIoU"]


def threshold_scores(name: str, root: str) -> Iterator[tuple[str, str, float]]:
    target = load_config(f"clouds/{name}.py").adapt.target
    train = list(ratio_histograms(Dataset(target.train, "train", root)))
    best = max(range(200), key=lambda cut: threshold_miou(train, [cut] * len(train)))
    cirrus = {"hyta, cirrus": {**target.test, "match": HELD_OUT_CIRRUS}} if name == "hyta" else {}
    for column, settings in ({name: target.test} | cirrus).items():
        test = list(ratio_histograms(Dataset(settings, "test", root)))
        yield "red-blue threshold, Otsu", column, threshold_miou(test, [otsu(counts.sum(axis=0)) for counts in test])
        yield "red-blue threshold, tuned on labels", column, threshold_miou(test, [best] * len(test))


def main(hyta: str, wsiseg: str, output: str = "output/cloud-table") -> None:
    roots, table = {"hyta": hyta, "wsiseg": wsiseg}, defaultdict[str, dict[str, list[float]]](lambda: defaultdict(list))
    cells = [(row, False) for row in ROWS] + [
        (row, True) for row in ("synthetic only", "blind colour jitter", "color-plus")
    ]
    with quiet_host():
        for seed in SEEDS:
            for row, recolored in cells:
                for name, root in roots.items():
                    for column, score in network_scores(name, root, row, seed, Path(output), recolored).items():
                        table[row][column].append(score)
                        print(f"{row}, {column}, seed {seed}: {score:.1f}", file=sys.stderr)
        for name, root in roots.items():
            for row, column, score in threshold_scores(name, root):
                table[row][column].append(score)
    columns = list(table["synthetic only"])
    print("| Trained on | " + " | ".join(columns) + " |\n" + "|---" * (len(columns) + 1) + "|")
    for row, scores in table.items():
        print(f"| {row} | " + " | ".join(_cell(scores[column]) for column in columns) + " |")


def _cell(scores: list[float]) -> str:
    seeds = f" ({', '.join(f'{score:.1f}' for score in scores)})" if len(scores) > 1 else ""
    return f"{np.mean(scores):.1f}{seeds}" if scores else ""


if __name__ == "__main__":
    main(*sys.argv[1:])
