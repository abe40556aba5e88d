"""Finding the images and videos in a folder, and reading their frames on demand."""

import fnmatch
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from pixel_adapt.errors import InputError, first_few
from pixel_adapt.io.digests import digest, seed_for, stamp
from pixel_adapt.io.headers import Header, read_header
from pixel_adapt.io.images import image_size, read_image
from pixel_adapt.io.video import VIDEO_SUFFIXES, codec_and_size, frame_count, is_video, read_frame
from pixel_adapt.runtime import console

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jfif", ".jp2", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif", ".ppm", ".pgm"}
)
# Thumbnail and resource folders that archivers and network drives leave behind.
_CLUTTER = ("__MACOSX", "@eaDir")
THUMBNAIL_FOLDERS = ("thumb", "thumbs", "thumbnail", "thumbnails")
_NO_PHOTOS = (*THUMBNAIL_FOLDERS, "mask", "masks", "labels", "annotation", "annotations", "classes", "gtfine")


def find_images(folder: Path, role: str, suffixes: frozenset[str] = IMAGE_SUFFIXES) -> list[Path]:
    """All images below `folder`, sorted. `role` starts the error message, as in "The source folder"."""
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise InputError(f"{role} {folder} {problem}. Give the path of a folder of images.")
    paths = [Path(path) for path in sorted(_walk(str(folder), suffixes, frozenset()))]
    if not paths:
        raise InputError(f"{role} {folder} holds no images. Put PNG, JPEG, TIFF, BMP, WebP or HEIC files in it.")
    return paths


def find_images_and_videos(folder: Path, role: str) -> list[Path]:
    return find_images(folder, role, IMAGE_SUFFIXES | VIDEO_SUFFIXES)


def find_photos(folder: Path, role: str) -> list[Path]:
    """The images below a folder that needs no labels, without the masks and thumbnails that may lie beside them."""
    return outside_folders(find_images(folder, role), folder, _NO_PHOTOS)


def find_footage(path: Path, role: str) -> list[Path]:
    """A video, or all photos and videos below a folder."""
    is_one = path.is_file() and is_video(path)
    return [path] if is_one else outside_folders(find_images_and_videos(path, role), path, _NO_PHOTOS)


def outside_folders(paths: list[Path], source: Path, names: Collection[str]) -> list[Path]:
    """Without the images in sub-folders of these names, in any case, unless there are no others."""
    kept = [path for path in paths if not any(part.lower() in names for part in path.relative_to(source).parts[:-1])]
    if kept and (folders := sorted({path.parent for path in set(paths) - set(kept)})):
        console.say(f"Skipping {first_few(folders, 2)}")
    return kept or paths


def _walk(folder: str, suffixes: frozenset[str], ancestors: frozenset[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in ancestors:  # a link back up the tree
        return
    for entry in list(os.scandir(folder)):
        if entry.name.startswith(".") or entry.name in _CLUTTER:
            continue
        # Unlike the entry's own methods, this does not raise for a link to itself.
        if os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir():
            yield from _walk(entry.path, suffixes, ancestors | {real})
        elif os.path.splitext(entry.name)[1].lower() in suffixes and (entry.is_symlink() or entry.is_file()):
            yield entry.path


def seed_for_image(path: str | Path, seed: int = 0) -> int:
    """The seed of an image's test-time distortion: the same in every run, wherever the file lies."""
    return seed_for(seed, Path(path).stem)


class Camera(Protocol):
    """The part of an adapter that simulating a target needs."""

    def __call__(self, image: np.ndarray, seed: int) -> np.ndarray: ...

    def fingerprint(self) -> str: ...


class Frame(NamedTuple):
    """An image file, or frame `number` of the `total` that a video offers."""

    path: Path
    number: int = 0
    total: int = 0

    def __str__(self) -> str:
        return f"{self.path} at {self.number / self.total:.0%}" if self.total > 1 else str(self.path)


class ImageFiles(Sequence[np.ndarray]):
    """Images and videos' frames that are decoded when indexed, through a simulated `camera` if one is given."""

    def __init__(self, paths: Sequence[Path | Frame], camera: Camera | None = None) -> None:
        self.frames = [frame for path in paths for frame in _frames(path)]
        self.camera = camera

    @property
    def paths(self) -> list[Path]:
        return [frame.path for frame in self.frames]

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return ImageFiles(self.frames[index], self.camera)
        frame = self.frames[index]
        image = read_frame(*frame) if frame.total else read_image(frame.path)
        return self.camera(image, seed_for_image(frame.path, frame.number)) if self.camera else image

    def size(self, index: int) -> tuple[int, int]:
        """Without decoding."""
        path = self.frames[index].path
        return codec_and_size(path)[1] if is_video(path) else image_size(path)

    def header(self, index: int) -> Header | None:
        path = self.frames[index].path
        return None if self.camera else Header(codec_and_size(path)[0]) if is_video(path) else read_header(path)


def _frames(path: Path | Frame) -> list[Frame]:
    if isinstance(path, Frame) or not is_video(path):
        return [path if isinstance(path, Frame) else Frame(path)]
    count = 1
    with suppress(InputError):  # reading its one frame raises this again, where a damaged file is skipped and named
        count = frame_count(path)
    return [Frame(path, number, count) for number in range(count)]


def images_digest(images: Sequence[np.ndarray], most: int = 256) -> str:
    """Changes with any file. Another sequence may decode on demand, so at most `most` of its images count."""
    if isinstance(images, ImageFiles):
        return digest([stamp(dict.fromkeys(images.paths)), images.camera and images.camera.fingerprint()])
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
