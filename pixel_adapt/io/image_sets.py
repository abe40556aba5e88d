"""Finding the images in a folder, and reading them on demand."""

import fnmatch
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from pixel_adapt.errors import InputError
from pixel_adapt.io.digests import digest, seed_for, stamp
from pixel_adapt.io.images import read_image

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jfif", ".jp2", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif", ".ppm", ".pgm"}
)
# Thumbnail and resource folders that archivers and network drives leave behind.
_CLUTTER = ("__MACOSX", "@eaDir")


def find_images(folder: Path, role: str) -> list[Path]:
    """All images below `folder`, sorted. `role` starts the error message, as in "The source folder"."""
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise InputError(f"{role} {folder} {problem}. Give the path of a folder of images.")
    paths = [Path(path) for path in sorted(_walk(str(folder), frozenset()))]
    if not paths:
        raise InputError(f"{role} {folder} holds no images. Put PNG, JPEG, TIFF, BMP, WebP or HEIC files in it.")
    return paths


def _walk(folder: str, ancestors: frozenset[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in ancestors:  # a link back up the tree
        return
    for entry in list(os.scandir(folder)):
        if entry.name.startswith(".") or entry.name in _CLUTTER:
            continue
        if entry.is_dir():
            yield from _walk(entry.path, ancestors | {real})
        elif os.path.splitext(entry.name)[1].lower() in IMAGE_SUFFIXES and (entry.is_file() or entry.is_symlink()):
            yield entry.path


def seed_for_image(path: str | Path, seed: int = 0) -> int:
    """The seed of an image's test-time distortion: the same in every run, wherever the file lies."""
    return seed_for(seed, Path(path).stem)


class Camera(Protocol):
    """The part of an adapter that simulating a target needs."""

    def __call__(self, image: np.ndarray, seed: int) -> np.ndarray: ...

    def fingerprint(self) -> str: ...


class ImageFiles(Sequence[np.ndarray]):
    """Images that are decoded when indexed, as a simulated `camera` would have taken them if one is given."""

    def __init__(self, paths: Sequence[Path], camera: Camera | None = None) -> None:
        self.paths = paths
        self.camera = camera

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return ImageFiles(self.paths[index], self.camera)
        image = read_image(self.paths[index])
        return self.camera(image, seed_for_image(self.paths[index])) if self.camera else image


def subset(images: Sequence[np.ndarray], indices: Sequence[int] | np.ndarray) -> Sequence[np.ndarray]:
    """Without decoding any."""
    if isinstance(images, ImageFiles):
        return ImageFiles([images.paths[index] for index in indices], images.camera)
    return _Subset(images, [int(index) for index in indices])


@dataclass(frozen=True)
class _Subset(Sequence[np.ndarray]):
    images: Sequence[np.ndarray]
    indices: list[int]

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: Any) -> Any:
        return self.images[self.indices[index]]


def images_digest(images: Sequence[np.ndarray], most: int = 256) -> str:
    """Changes with any file. Another sequence may decode on demand, so at most `most` of its images count."""
    if isinstance(images, ImageFiles):
        return digest([stamp(images.paths), images.camera and images.camera.fingerprint()])
    indices = range(0, len(images), len(images) // most + 1)
    return digest([len(images), [digest(np.asarray(images[index]).tobytes()) for index in indices]])


def matching(paths: Sequence[Path], patterns: str | Sequence[str], role: str) -> list[Path]:
    """The paths whose stem or file name fits one of the shell patterns; all of them if there is no pattern."""
    patterns = [patterns] if isinstance(patterns, str) else patterns
    if not patterns:
        return list(paths)
    fits = re.compile("|".join(fnmatch.translate(str(pattern)) for pattern in patterns)).match
    chosen = [path for path in paths if fits(path.stem) or fits(path.name)]
    if not chosen:
        raise InputError(f"{role} {list(patterns)} fits no image. Their names are like {paths[0].name}.")
    return chosen
