"""Milliseconds of one core for each adapter, beside decoding the same frame's PNG in the same run.

python benchmarks/apply_speed.py SOURCE_PHOTOS TARGET_PHOTOS
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits

import pixel_adapt
from pixel_adapt.files.image_sets import ImageFiles, find_images
from pixel_adapt.files.images import read_image, write_png
from pixel_adapt.generators.resnet import initial_weights
from pixel_adapt.generators.resnet_adapter import ResnetAdapter, ResnetLayout
from pixel_adapt.methods.compact import start
from pixel_adapt.methods.compact.adapter import CompactAdapter
from pixel_adapt.synthetic.skies import render_sky
from pixel_adapt.training.game import as_arrays

SPECS = {
    "camera:F": "camera:F",
    "whole chain": "fringe:1+blur:1,corner=1+vignette:0.3+noise:8,dark=0.5,grain=1,chroma_grain=2+sharpen:1+jpeg:50",
}


def milliseconds(work: Callable[[], object], repeats: int = 15) -> float:
    """The median, after a first call that may compile."""
    return float(np.median([once(work) for _ in range(repeats + 1)][1:]))


def once(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return 1000 * (time.process_time() - started)


def main(source: str, target: str) -> None:
    photos = [cv2.resize(photo, (512, 512)) for photo in ImageFiles(find_images(Path(source), "The source")[:8])]
    mosaic = np.vstack([np.hstack(photos[:4]), np.hstack(photos[4:])])
    frames = [mosaic[:256, :256].copy(), mosaic, np.tile(mosaic, (4, 3, 1))]
    adapters = {name: pixel_adapt.load(spec) for name, spec in SPECS.items()}
    adapters |= {method: pixel_adapt.fit(source, target, method) for method in ("hsv", "color", "color-plus")}
    # A generator's time does not depend on its weights.
    adapters["compact"] = CompactAdapter(as_arrays(start.initial_weights(adapters["camera:F"], torch.Generator())))
    resnet = ResnetAdapter(ResnetLayout(), as_arrays(initial_weights(ResnetLayout(), torch.Generator())))
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.png") for number in range(len(frames))]
        for path, frame in zip(paths, frames, strict=True):
            write_png(path, frame)
        decode = [milliseconds(partial(read_image, path), 3) for path in paths]
        print("| | 256×256 | 2048×1024 | 25 MP | Fit, s |\n|---|---|---|---|---|")
        print("| PNG decode | " + " | ".join(f"{value:.1f}" for value in decode) + " | |")
        for name, adapter in adapters.items():
            times = [milliseconds(partial(adapter, frame, 0), 3 if frame.size > 1e7 else 15) for frame in frames]
            cells = [f"{own:.1f} ({own / reference:.2f}×)" for own, reference in zip(times, decode, strict=True)]
            print(f"| `{name}` | {' | '.join(cells)} | {(adapter.fitting or {}).get('seconds', '')} |")
        slow = [milliseconds(partial(resnet, frames[0], 0), 1), once(partial(resnet, frames[1], 0))]
        print("| ResNet-9 | " + " | ".join(f"{value:.0f}" for value in slow) + " | | |")
        seeds = iter(range(100))
        print(f"\nSkies a second at 256×256: {1000 / milliseconds(lambda: render_sky(next(seeds)), 60):.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
