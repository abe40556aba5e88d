"""The three folders of photographs that the fidelity benchmarks take, and scoring on the third."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import pixel_adapt
from pixel_adapt.io.image_sets import ImageFiles, find_images
from pixel_adapt.metrics.fidelity import fidelity

UNSEEN_IMAGES = 10

Camera = str | Callable[[np.ndarray, int], np.ndarray]
"""A SPEC, or anything that is called like an adapter."""


def read_folder(folder: str, count: int | None = None) -> list[np.ndarray]:
    return list(ImageFiles(find_images(Path(folder), "The folder")[:count]))


def through(camera: Camera, images: list[np.ndarray], draw: int = 0) -> list[np.ndarray]:
    camera = pixel_adapt.load(camera) if isinstance(camera, str) else camera
    return [camera(image, 1000 * draw + index) for index, image in enumerate(images)]


def kept(path: Path, fit: Callable[[], pixel_adapt.Adapter]) -> pixel_adapt.Adapter:
    """The adapter at `path`, fitted now if it is not there, so that a stopped benchmark carries on."""
    if not path.exists():
        fit().save(path)
    return pixel_adapt.load(path)


@dataclass(frozen=True)
class Photos:
    source: list[np.ndarray]
    target: list[np.ndarray]
    unseen: list[np.ndarray]

    @classmethod
    def read(cls, source: str, target: str, unseen: str) -> "Photos":
        return cls(read_folder(source), read_folder(target), read_folder(unseen, UNSEEN_IMAGES))

    def fidelity(self, adapter: Camera, camera: Camera) -> float:
        draws = (through(who, self.unseen, draw) for draw, who in enumerate((adapter, camera, camera), 1))
        return fidelity(self.unseen, *draws)
