"""The camera method on randomly drawn cameras, on few or other scenes, and on real sensor noise.

python benchmarks/real_cameras.py random|few|scenes SOURCE_PHOTOS TARGET_PHOTOS UNSEEN_PHOTOS OUTPUT [FIRST LAST STEP]
python benchmarks/real_cameras.py noise REAL_NOISE_FOLDER

`few` uses 5 target images. For `scenes`, give folders of different kinds. Fits that are in OUTPUT already are kept.
"""

import sys
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np
from photos import Camera, Photos, kept, read_folder, through
from true_cameras import draw_camera

import pixel_adapt
from pixel_adapt.metrics.fidelity import fidelity

WHITE_NOISES = [f"noise:{sigma}" for sigma in (1, 2, 3, 4, 6, 8)]


def drawn(kind: str, source: str, target: str, unseen: str, output: str, *numbers: str) -> None:
    photos, (first, last, step) = Photos.read(source, target, unseen), map(int, numbers or (0, 29, 1))
    images = photos.target[: 5 if kind == "few" else 32]

    def fit(camera: Camera) -> pixel_adapt.Adapter:
        return pixel_adapt.fit(photos.source[:32], through(camera, images), "camera")

    print("| | True camera | Found | Fidelity | Seconds |\n|---|---|---|---|---|")
    scores = []
    for number in range(first, last + 1, step):
        camera = draw_camera(number)
        adapter = kept(Path(output, f"{kind}_{number}.safetensors"), partial(fit, camera))
        scores.append(photos.fidelity(adapter, camera))
        seconds = (adapter.fitting or {})["seconds"]
        print(f"| {number} | {camera} | {adapter.describe()} | {scores[-1]:.3f} | {seconds:.0f} |", flush=True)
    print(f"\nMean {np.mean(scores):.3f}, median {np.median(scores):.3f}, worst {min(scores):.3f}")


def real_noise(folder: str) -> None:
    """Each ISO has three scenes, and one of them is the test."""
    images = read_folder(folder)
    clean, noisy = images[0::2], images[1::2]

    def score(adapter: Camera, test: int) -> float:
        return fidelity([clean[test]], through(adapter, [clean[test]]), [noisy[test]])

    def fitted(sources: list[int], targets: list[int], test: int) -> float:
        return score(pixel_adapt.fit([clean[n] for n in sources], [noisy[n] for n in targets], "camera"), test)

    print("| ISO | 1 source and 1 target scene | 6 and 2 | Best white noise |\n|---|---|---|---|")
    for first, iso in zip((0, 3, 6), (1600, 3200, 6400), strict=True):
        own = range(first, first + 3)
        others = [n for n in range(9) if n not in own]
        columns = (
            [fitted([source], [target], test) for source, target, test in permutations(own)],
            [fitted(others, [n for n in own if n != test], test) for test in own],
            [max(score(white, test) for white in WHITE_NOISES) for test in own],
        )
        cells = (f"{np.mean(scores):.2f} ({min(scores):.2f}–{max(scores):.2f})" for scores in columns)
        print(f"| {iso} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    real_noise(*sys.argv[2:]) if sys.argv[1] == "noise" else drawn(*sys.argv[1:])
