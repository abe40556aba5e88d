"""Semantic masks: what a set's stored values mean. The whole set decides, since a mask may hold one class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pixel_adapt.errors import InputError, first_few
from pixel_adapt.io.image_sets import ImageFiles, find_images
from pixel_adapt.io.images import write_png
from pixel_adapt.io.masks import pair_with_masks, read_mask, run_starts
from pixel_adapt.runtime import console
from pixel_adapt.runtime.threads import map_in_threads

IGNORE = 255
# A JPEG pixel takes the nearest listed level. This share of a mask may lie further than JPEG_TOLERANCE from all.
JPEG_TOLERANCE, JPEG_STRAYS = 64, 0.02

LabelValues = Mapping[int, int]
"""From a stored value to a class number, or to IGNORE."""


def read_classes(path: Path, values: LabelValues) -> np.ndarray:
    """A mask as uint8 class numbers."""
    return _classes(path, *read_mask(path), values)


def _classes(path: Path, stored: np.ndarray, is_jpeg: bool, values: LabelValues) -> np.ndarray:
    # Labels come in long runs, so each run is looked up once.
    starts = run_starts(pixels := stored.ravel())
    runs, lengths, known = pixels[starts], np.diff(starts, append=pixels.size), np.array(sorted(values))
    nearest = np.searchsorted((known[1:] + known[:-1]) / 2, runs)
    strays = np.abs(runs - known[nearest]) > (JPEG_TOLERANCE if is_jpeg else 0)
    if lengths[strays].sum() > (JPEG_STRAYS if is_jpeg else 0) * pixels.size:
        levels, counts = np.unique(runs[strays].repeat(lengths[strays]), return_counts=True)
        raise InputError(
            f"{path} has the values {first_few(levels[np.argsort(-counts)], 8)} besides {first_few(known, 8)}. "
            "Give each a class in label_values, or export the mask with exact values."
        )
    return np.array([values[value] for value in known], np.uint8)[nearest].repeat(lengths).reshape(stored.shape)


def check_labels(labels: np.ndarray, class_count: int, ignored: int, path: object) -> None:
    """Raise unless each label is a class number or `ignored`. A loss would fail on it with no word of the file."""
    if len(wrong := np.unique(labels[((labels < 0) | (labels >= class_count)) & (labels != ignored)])):
        hint = " Cityscapes' labelIds are not class numbers: use labelTrainIds." if "labelIds" in str(path) else ""
        raise InputError(
            f"{path} has the labels {first_few(wrong, 8)}, but the classes are 0 to {class_count - 1}, and {ignored} "
            f"is ignored. Name every class, or map these values to classes.{hint}"
        )


def infer_label_values(paths: Sequence[Path], class_count: int | None) -> dict[int, int]:
    """The one sensible reading of these masks; an error that lists their values if there is not exactly one."""
    scanned = list(console.track(map_in_threads(_values_in, paths), "Reading masks", len(paths)))
    found = set().union(*scanned)
    marks = found - {0}
    if class_count in (2, None) and len(marks) == 1 and (max(marks) == 1 or max(marks) >= 255):
        return {0: 0, max(marks): 1}
    classes = found - {IGNORE}
    # Some masks in 0/1 and the others in 0/255 is a mix of two exports, not a set with ignored pixels.
    is_mixed = marks == {1, IGNORE} and not any(marks <= values for values in scanned)
    if class_count is None and len(found) <= 64 and not is_mixed:
        return {value: number for number, value in enumerate(sorted(classes))} | {IGNORE: IGNORE}
    if class_count and len(classes) > 1 and max(classes) < class_count and not is_mixed:
        return {value: value for value in (*range(class_count), IGNORE)}
    raise InputError(
        f"The masks in {paths[0].parent} hold the values {first_few(sorted(found), 12)}, which have no one meaning"
        + (
            f" as {class_count} classes. Say what each is, as in label_values={{0: 255, 100: 0, 255: 1}}; 255 ignores."
            if class_count
            else ". Export them with one exact value for each class."
        )
    )


def _values_in(path: Path) -> set[int]:
    stored, is_jpeg = read_mask(path)
    if is_jpeg:
        # Raises for a JPEG with a third level.
        return set((np.unique(_classes(path, stored, is_jpeg, {0: 0, 255: 1})) * 255).tolist())
    return set(np.unique(stored.ravel()[run_starts(stored.ravel())].clip(0)).tolist())


@dataclass(frozen=True)
class MaskFiles(Sequence[np.ndarray]):
    """Class masks that are decoded when indexed."""

    paths: Sequence[Path]
    values: LabelValues

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Any:
        return read_classes(self.paths[index], self.values)


def labeled_folder(image_dir: Path, mask_dir: Path, limit: int = 500) -> tuple[ImageFiles, MaskFiles]:
    """For a fit: up to `limit` evenly spread images and their masks, in any number of classes."""
    pairs = pair_with_masks(find_images(image_dir, "The source folder"), image_dir, mask_dir)
    images, masks = zip(*pairs[:: -(-len(pairs) // limit)], strict=True)
    return ImageFiles(images), MaskFiles(masks, infer_label_values(masks, None))


def write_classes(path: Path, labels: np.ndarray, class_count: int, stamp: str = "") -> None:
    """A palette PNG: blue for the first class, and up to white for the others. Ignored pixels are black."""
    colors = np.linspace((40, 90, 200), (255, 255, 255), class_count).astype(int).tolist()
    write_png(path, labels.astype(np.uint8), stamp, dict(enumerate(colors)))
