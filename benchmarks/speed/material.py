"""What the parts work on: frames of three sizes, folders, and an adapter of each kind."""

from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import pixel_adapt
from pixel_adapt import Adapter
from pixel_adapt.adapters.networks.compact_adapter import CompactAdapter
from pixel_adapt.adapters.networks.resnet import initial_weights
from pixel_adapt.adapters.networks.resnet_adapter import ResnetAdapter
from pixel_adapt.adapters.networks.resnet_layout import ResnetLayout
from pixel_adapt.io.image_sets import ImageFiles, find_images
from pixel_adapt.methods.gan import compact_init
from pixel_adapt.methods.gan.trainer import as_arrays
from pixel_adapt.synthetic.streets.render import render_street

SIZES = {"256×256": (256, 256), "2048×1024": (1024, 2048), "24 MP": (4000, 6000)}
TILE = 512
WHOLE_CHAIN = "fringe:1+blur:1,corner=1+vignette:0.3+noise:8,dark=0.5,grain=1,chroma_grain=2+sharpen:1+jpeg:50"
SPECS = {"camera C": "camera:C", "camera F": "camera:F", "whole chain": WHOLE_CHAIN}
SPECS["noisy HEIF"] = "blur:1+noise:5+heif:32,effort=0"
# Like the chains that the default fit finds for the field cameras of docs/results.md
FIELD_SPECS = {
    "night": "blur:0.8+exposure:-6.4..-4.6+warmth:0.3+noise:6+jpeg:60",
    "fog": "blur:1+veil:0.8..1.8,slope=0.5+noise:2+jpeg:80",
    "motion": "motion:5..15,wobble=15+noise:3+jpeg:75",
    "H.264": "blur:1+noise:4+h264:36",
}
SLOW_SPECS = {"HEIF": "heif:40", "JPEG 2000": "jpeg2000:30"}


class Material:
    def __init__(self, folder: Path, photos: list[Path] | None) -> None:
        self.folder = folder
        self.source, self.target = photos or [self._streets("source", 0), self._streets("target", 32)]

    def _streets(self, name: str, first: int) -> Path:
        return self.save(name, [render_street(seed, TILE, TILE)[0] for seed in range(first, first + 32)])

    def save(self, name: str, images: list[np.ndarray]) -> Path:
        """A folder of PNGs, compressed as Pillow does by default."""
        (self.folder / name).mkdir(parents=True)
        for number, image in enumerate(images):
            Image.fromarray(image).save(self.folder / name / f"{number}.png")
        return self.folder / name

    @cached_property
    def target_photos(self) -> list[np.ndarray]:
        return list(ImageFiles(find_images(self.target, "The target folder")[:32]))

    def frame(self, size: str, first: int = 0) -> np.ndarray:
        """A mosaic of photographs at their own resolution."""
        photos, (height, width) = self.target_photos, SIZES[size]
        rows, columns = -(-height // TILE), -(-width // TILE)
        chosen = (photos[(first + number) % len(photos)][:TILE, :TILE] for number in range(rows * columns))
        tiles = [np.pad(one, [(0, TILE - side) for side in one.shape[:2]] + [(0, 0)], "symmetric") for one in chosen]
        return np.vstack([np.hstack(tiles[row * columns :][:columns]) for row in range(rows)])[:height, :width].copy()

    def frame_file(self, size: str) -> Path:
        if not (self.folder / size).exists():
            self.save(size, [self.frame(size)])
        return self.folder / size / "0.png"

    def label_map(self, size: str) -> np.ndarray:
        """Cityscapes instance ids."""
        return render_street(0, *SIZES[size])[1]

    @cached_property
    def adapters(self) -> dict[str, Adapter]:
        adapters = {name: pixel_adapt.load(spec) for name, spec in (SPECS | FIELD_SPECS | SLOW_SPECS).items()}
        for method in ("hsv", "histogram", "color", "color-plus"):
            settings = {"steps": 20} if method == "color" else {}
            adapters[method] = pixel_adapt.fit(self.source, self.target, method, settings=settings)
        # A generator's time does not depend on its weights.
        adapters["compact"] = CompactAdapter(
            as_arrays(compact_init.initial_weights(adapters["camera F"], torch.Generator()))
        )
        return adapters

    @cached_property
    def resnet(self) -> ResnetAdapter:
        return ResnetAdapter(ResnetLayout(), as_arrays(initial_weights(ResnetLayout(), torch.Generator())))
