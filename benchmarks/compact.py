"""The compact generator's fidelity, with both stages and with the adversarial one alone.

python benchmarks/compact.py SOURCE_PHOTOS TARGET_PHOTOS UNSEEN_PHOTOS OUTPUT [CAMERA]...

Fits that are in OUTPUT already are kept. It ends with OUTPUT/crops.png.
"""

import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from photos import Camera, Photos, kept, through
from PIL import Image

import pixel_adapt
from pixel_adapt.io.pictures import side_by_side

PICTURED = np.s_[192:264, 192:264]
ALONE = {"imitation": 0, "adversarial_rate": 0.5}


def denoising_camera(image: np.ndarray, seed: int) -> np.ndarray:
    """Noise, then an edge-preserving filter that wipes flat areas clean."""
    noisy = image + np.random.default_rng(seed).normal(0, 10, image.shape)
    return cv2.bilateralFilter(noisy.round().clip(0, 255).astype(np.uint8), 9, 60, 3)


def off_grid(spec: str) -> Camera:
    """The true camera on a frame that is 3 pixels off its blocks: what knowing all but the grid would score."""
    return lambda image, seed: pixel_adapt.load(spec)(np.pad(image, [(3, 0), (3, 0), (0, 0)], "edge"), seed)[3:, 3:]


def main(source: str, target: str, unseen: str, output: str, *names: str) -> None:
    photos, sheets = Photos.read(source, target, unseen), []
    names = names or (*(f"camera:{name}" for name in "ABCDEF"), "jpeg2000:30", "heif:40", "denoising")

    def fitted(name: str, camera: Camera, label: str, method: str, **settings: float) -> pixel_adapt.Adapter:
        fit = partial(pixel_adapt.fit, photos.source, through(camera, photos.target), method, settings=settings)
        return kept(Path(output, f"{name.replace(':', '')}_{label}.safetensors"), fit)

    print("| Camera | `compact` | Seconds | Chosen step | Adversarial stage alone | Other |\n|---|---|---|---|---|---|")
    for name in names:
        camera: Camera = denoising_camera if name == "denoising" else name
        adapter, alone, other = fitted(name, camera, "compact", "compact"), "", ""
        if name in ("camera:C", "camera:F", "denoising"):
            alone = f"{photos.fidelity(fitted(name, camera, 'alone', 'compact', **ALONE), camera):.2f}"
        if name == "denoising":
            other = f"`camera`: {photos.fidelity(fitted(name, camera, 'camera', 'camera'), camera):.2f}"
        elif not name.startswith("camera"):
            other = f"true codec, off its grid: {photos.fidelity(off_grid(name), camera):.2f}"
        notes = adapter.fitting or {}
        figures = f"{photos.fidelity(adapter, camera):.2f} | {notes['seconds']:.0f} | {notes['chosen_step']}"
        print(f"| `{name}` | {figures} | {alone} | {other} |", flush=True)
        views = {"source": "identity", name: camera, "compact": adapter}
        crops = {label: through(who, photos.source[:1])[0][PICTURED] for label, who in views.items()}
        sheets.append(side_by_side({label: crop.repeat(2, 0).repeat(2, 1) for label, crop in crops.items()}))
    rows = [np.hstack(sheets[start : start + 3]) for start in range(0, len(sheets) - 2, 3)] or sheets
    Image.fromarray(np.vstack(rows)).save(Path(output, "crops.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])
