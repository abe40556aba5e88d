"""The paper's claim that shallow discriminators learn a camera better, tested at an equal number of steps.

python benchmarks/discriminators.py SOURCE_PHOTOS TARGET_PHOTOS UNSEEN_PHOTOS OUTPUT [SEEDS] [KEY=VALUE]...

Fits that are in OUTPUT already are kept. It ends with a table and OUTPUT/crops.png.
"""

import sys
from pathlib import Path

import numpy as np
from photos import Photos, kept, through
from PIL import Image

import pixel_adapt
from pixel_adapt.errors import FitFailed
from pixel_adapt.io.pictures import side_by_side
from pixel_adapt.io.settings import parse_assignments

CAMERAS = ("camera:A", "camera:C", "camera:F", "noise:40")
ROWS = {"SD": "cyclegan", "ESD": "cyclegan", "DAIS": "cyclegan", "CDOD": "cyclegan"}
ROWS |= {"SD-A": "cut", "ESD-A": "cut", "BD-A": "cut"}
PICTURED = np.s_[192:264, 192:264]


def main(source: str, target: str, unseen: str, output: str, seeds: str = "2", *changes: str) -> None:
    photos = Photos.read(source, target, unseen)

    def fit(name: str, camera: str, seed: int) -> pixel_adapt.Adapter:
        """A fit that fails its checks counts as no change."""
        settings = parse_assignments(changes) | {"discriminator": name}
        try:
            return pixel_adapt.fit(
                photos.source, through(camera, photos.target), ROWS[name], seed=seed, settings=settings
            )
        except FitFailed as error:
            print(f"{name}, {camera}, seed {seed}: {error}", file=sys.stderr)
            return pixel_adapt.load("identity")

    def fitted(name: str, camera: str, seed: int) -> pixel_adapt.Adapter:
        return kept(
            Path(output, f"{name}_{camera.replace(':', '')}_{seed}.safetensors"), lambda: fit(name, camera, seed)
        )

    scores: dict[tuple[str, str], list[float]] = {}
    for seed in range(int(seeds)):
        for name in ROWS:
            for camera in CAMERAS:
                scores.setdefault((name, camera), []).append(photos.fidelity(fitted(name, camera, seed), camera))
                print(f"{name}, {camera}, seed {seed}: {scores[name, camera][-1]:.2f}", file=sys.stderr)
    print(f"| Method | Discriminator | {' | '.join(CAMERAS)} | Mean |\n|{'---|' * (len(CAMERAS) + 3)}")
    for name, method in ROWS.items():
        row = [scores[name, camera] for camera in CAMERAS]
        cells = [", ".join(f"{score:.2f}" for score in cell) for cell in row]
        print(f"| `{method}` | {name} | {' | '.join(cells)} | {np.mean(row):.2f} |")
    scene, sheets = photos.source[0], []
    for camera in CAMERAS:
        adapters = {"source": pixel_adapt.load("identity"), camera: pixel_adapt.load(camera)}
        adapters |= {name: fitted(name, camera, 0) for name in ROWS}
        sheets.append(side_by_side({k: a(scene, 0)[PICTURED].repeat(2, 0).repeat(2, 1) for k, a in adapters.items()}))
    Image.fromarray(np.vstack(sheets)).save(Path(output, "crops.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])
