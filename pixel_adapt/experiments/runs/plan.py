"""A scenario as data: what to train on, what to fit on and what to test on."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from pixel_adapt.adapters.spec import alternatives
from pixel_adapt.errors import InputError
from pixel_adapt.io.copies import share_an_image
from pixel_adapt.io.digests import digest, file_digest
from pixel_adapt.io.image_sets import find_footage, matching
from pixel_adapt.runtime import console
from pixel_adapt.runtime.threads import map_in_threads

SAMPLE_PREFIX = "sample:"
MAX_CALIBRATION_IMAGES = 500
FEW_SHOT_SHARE = 0.25  # of the training images


class LabeledSet(Protocol):
    @property
    def classes(self) -> list[str]: ...

    @property
    def location(self) -> str:
        """Where it came from, in words for the user."""

    @property
    def paths(self) -> list[Path]: ...

    @property
    def digest(self) -> str:
        """Changes with any pixel, label or file name, but not when the folder moves."""


Labeled = TypeVar("Labeled", bound=LabeledSet)
Item = TypeVar("Item")


def content_digest(samples: Sequence[Any], parts: Callable[[Any], tuple[list[Path], object]]) -> str:
    """A dataset's digest, from each sample's files, the image first, and its other labels."""

    def of_sample(sample: Any) -> str:
        files, labels = parts(sample)
        return digest([files[0].name, [file_digest(path) for path in files], labels])

    return digest(list(console.track(map_in_threads(of_sample, samples), "Checking files", len(samples))))


@dataclass(frozen=True)
class TestSet(Generic[Labeled]):
    dataset: Labeled
    description: str
    distortion: str = ""
    step: int = 1
    """Only every so many images are scored."""


def few_shot_repeats(source: int, few: int) -> int:
    """How often to repeat the few labelled target images beside the source's."""
    return max(round(FEW_SHOT_SHARE / (1 - FEW_SHOT_SHARE) * source / few), 1)


def evenly_spaced(items: Sequence[Item], most: int) -> Sequence[Item]:
    return items[:: -(-len(items) // most) or 1]


def calibration_images(paths: Sequence[Path], tests: Iterable[LabeledSet | None]) -> list[Path]:
    """A bounded part of an unlabelled source. Test images are left out, so that they stay unseen."""
    scored = {os.path.realpath(path) for test in tests if test for path in test.paths}
    unseen = [path for path in paths if os.path.realpath(path) not in scored]
    if not unseen:
        console.warn("All source images are test images, so the scores will be too high. Give other clean images.")
    return list(evenly_spaced(unseen or paths, MAX_CALIBRATION_IMAGES))


def target_footage(root: str, names: str, patterns: Sequence[str], key: str, match_key: str) -> list[list[Path]]:
    """For each folder or video that the config key names, its files whose names fit the patterns."""
    paths = (Path(root).expanduser() / Path(name).expanduser() for name in alternatives(names))
    return [matching(find_footage(path, f"{key}: the folder"), patterns, match_key) for path in paths]


def test_sets(real: Labeled | None, clean: Labeled | None, distortion: str) -> dict[str, TestSet[Labeled]]:
    """Under the roles "target" and "clean"; either may be absent."""
    tests = {"target": TestSet(real, "target test images")} if real else {}
    if clean and distortion:
        tests["target"] = TestSet(clean, f"test images under {distortion}", distortion)
    return tests | ({"clean": TestSet(clean, "clean test images")} if clean else {})


@dataclass(frozen=True)
class Plan(Generic[Labeled]):
    source: Labeled
    train: Labeled
    tests: Mapping[str, TestSet[Labeled]]
    footage: list[list[Path]]
    """For each target, its unlabelled images and videos."""
    needs_fit: bool
    few_shot: Labeled | None = None
    """Labelled target images that join the adapted training as they are."""

    def __post_init__(self) -> None:
        scored = [path for test in self.tests.values() for path in test.dataset.paths]
        if self.few_shot and share_an_image(self.few_shot.paths, scored):
            raise InputError(f"A few-shot image in {self.few_shot.location} is also a test image. Keep it in one set.")

    @property
    def unlabeled(self) -> list[list[Path]]:
        """What the run fits on."""
        return self.footage if self.needs_fit else []

    @property
    def is_sample(self) -> bool:
        """Whether nothing real is scored or trained on."""
        sets = [self.train, *(test.dataset for test in self.tests.values())]
        return bool(self.tests) and all(dataset.location.startswith(SAMPLE_PREFIX) for dataset in sets)

    def summary(self) -> dict[str, Any]:
        """The `data` of a run record."""
        unlabeled = [path for paths in self.unlabeled for path in paths]
        scored = {path for test in self.tests.values() for path in test.dataset.paths}
        return {
            "sample": self.is_sample,
            "classes": self.source.classes,
            "train": _summary(self.train),
            **({"few_shot": _summary(self.few_shot)} if self.few_shot else {}),
            "tests": {
                role: _summary(test.dataset) | {"description": test.description, "distortion": test.distortion or None}
                for role, test in self.tests.items()
            },
            "fit_saw_test_images": share_an_image(unlabeled + self.source.paths, scored) if unlabeled else None,
            "unlabeled": _listing(unlabeled) if unlabeled else None,
        }


def _listing(paths: Sequence[Path]) -> dict[str, Any]:
    """By names and sizes, since a fit may read few of a great many images."""
    files = [(path.name, path.stat().st_size) for path in paths if os.path.isfile(path)]
    return {"images": len(paths), "digest": digest(files)}


def _summary(dataset: LabeledSet) -> dict[str, Any]:
    return {"location": dataset.location, "images": len(dataset.paths), "digest": dataset.digest}
