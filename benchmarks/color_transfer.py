"""The colour methods away from skies: a photographer's style, and generated streets to real photographs.

python benchmarks/color_transfer.py PHOTOS_A PHOTOS_B THIRD_SET STREET_PHOTOS
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import pixel_adapt
from pixel_adapt.adapters.color.thumbnail import shrink
from pixel_adapt.io.image_sets import ImageFiles, find_images
from pixel_adapt.synthetic.streets.render import render_street

STYLE = "warmth:0.3+saturation:-0.5+gamma:0.8"
METHODS = (
    ("color-plus", "style"),
    ("color-plus", "default"),
    ("color", "style"),
    ("color", "default"),
    ("color", "paper"),
    ("hsv", "default"),
)


def read(folder: str) -> list[np.ndarray]:
    return list(ImageFiles(find_images(Path(folder), "The folder")))


def color_distance(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> float:
    """The sliced Wasserstein distance between two sets' colours, in 8-bit levels."""
    directions = np.random.default_rng(0).normal(size=(3, 32))
    directions /= np.linalg.norm(directions, axis=0)
    shares = np.linspace(0.01, 0.99, 50)
    a, b = (np.quantile(np.vstack([shrink(x) for x in side]) @ directions, shares, axis=0) for side in (first, second))
    return float(np.abs(a - b).mean())


def main(photos_a: str, photos_b: str, third_set: str, street_photos: str) -> None:
    style, third, real = pixel_adapt.load(STYLE), read(third_set)[:20], read(street_photos)
    first, styled = read(photos_a), [style(photo) for photo in read(photos_b)]
    streets = [render_street(seed, 128, 256)[0] for seed in range(120)]

    def row(name: str, restyle: pixel_adapt.Adapter, to_real: pixel_adapt.Adapter) -> None:
        error = np.mean([np.abs(restyle(x, seed) - style(x).astype(int)).mean() for seed, x in enumerate(third)])
        distance = color_distance([to_real(x, seed) for seed, x in enumerate(streets[60:])], real[1::2])
        print(f"| {name} | {error:.1f} | {distance:.1f} |", flush=True)

    print("| Adapter | Style: error on the third set | Streets: distance to photographs |\n|---|---|---|")
    row("none", pixel_adapt.load("identity"), pixel_adapt.load("identity"))
    for method, preset in METHODS:
        pairs = ((first, styled), (streets[:60], real[::2]))
        row(f"`{method}`, {preset}", *(pixel_adapt.fit(*pair, method, preset=preset) for pair in pairs))


if __name__ == "__main__":
    main(*sys.argv[1:])
