"""Whether the unpaired gap of `pixel-adapt compare` ranks adapters as the paired fidelity score does.

python benchmarks/gap_ranking.py SOURCE_PHOTOS TARGET_PHOTOS UNSEEN_PHOTOS
"""

import sys

from photos import Photos, through
from scipy.stats import spearmanr

import pixel_adapt
from pixel_adapt.experiments.comparison.comparison import Comparison
from pixel_adapt.methods.task import FitTask

CAMERAS = ["camera:A", "camera:C", "camera:F", "blur:2", "noise:25", "jpeg:10", "blur:1+noise:8,grain=0.8", "webp:30"]
OTHERS = [
    "identity",
    "camera:D",
    "blur:1",
    "blur:4",
    "noise:5",
    "noise:40",
    "jpeg:34",
    "blur:0.2..3+noise:1..30+jpeg:30..95",
]


def main(source: str, target: str, unseen: str) -> None:
    photos, adapters = Photos.read(source, target, unseen), {spec: pixel_adapt.load(spec) for spec in CAMERAS + OTHERS}
    print("| True camera | Spearman's ρ | Ranked first | Its fidelity |\n|---|---|---|---|")
    for camera in CAMERAS:
        rows = Comparison.of(FitTask(photos.source, through(camera, photos.target), 0), adapters).rows[1:]
        paired = {spec: photos.fidelity(spec, camera) for spec in adapters}
        agreement = spearmanr(list(paired.values()), [-row.texture.size for row in rows]).statistic
        first = min(rows, key=lambda row: row.texture.size).name
        print(f"| `{camera}` | {agreement:.2f} | `{first}` | {paired[first]:.2f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
