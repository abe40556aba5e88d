"""The paper's full-size CycleGAN with its shallow discriminator (SD) and with the usual 70×70 one (DAIS).

python benchmarks/full_size_gan.py SOURCE_PHOTOS TARGET_PHOTOS UNSEEN_PHOTOS OUTPUT MINUTES [KEY=VALUE]...

Both train at once for MINUTES, which needs a GPU. It ends with a table and OUTPUT/crops.png.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from photos import Photos, kept, through
from PIL import Image

import pixel_adapt
from pixel_adapt.io.pictures import side_by_side
from pixel_adapt.io.settings import parse_assignments
from pixel_adapt.runtime.devices import choose_device

CAMERA, DISCRIMINATORS = "camera:F", ("SD", "DAIS")
SETTINGS = {"steps": 595_000, "reviews": 4}  # the paper's 200 epochs of Cityscapes; the clock ends the schedule sooner
PICTURED = np.s_[176:288, 176:288]


def fit(photos: Photos, output: str, minutes: float, changes: tuple[str, ...], name: str) -> Path:
    settings, path = (
        SETTINGS | parse_assignments(changes) | {"discriminator": name},
        Path(output, f"{name}.safetensors"),
    )
    options = {"preset": "paper", "settings": settings, "minutes": minutes, "work_dir": output}
    kept(path, lambda: pixel_adapt.fit(photos.source, through(CAMERA, photos.target), "cyclegan", **options))
    return path


def main(source: str, target: str, unseen: str, output: str, minutes: str, *changes: str) -> None:
    photos = Photos.read(source, target, unseen)
    with ProcessPoolExecutor(len(DISCRIMINATORS)) as pool:
        paths = list(pool.map(partial(fit, photos, output, float(minutes), changes), DISCRIMINATORS))
    adapters = {"source": pixel_adapt.load("identity"), CAMERA: pixel_adapt.load(CAMERA)}
    print("| Discriminator | Steps | Fidelity |\n|---|---|---|")
    for path in paths:
        steps = (adapter := pixel_adapt.load(path)).fitting["chosen_step"]
        adapters[path.stem] = adapter.to(choose_device("auto"))
        print(f"| {path.stem} | {steps} | {photos.fidelity(adapters[path.stem], CAMERA):.2f} |")
    sheets = [
        side_by_side({name: one(scene, 0)[PICTURED].repeat(2, 0).repeat(2, 1) for name, one in adapters.items()})
        for scene in photos.source[:2]
    ]
    Image.fromarray(np.vstack(sheets)).save(Path(output, "crops.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])
