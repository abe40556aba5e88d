"""A scenario as data: what to train on, through which adapter, and what to test on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from detectron2.config import CfgNode

from d2_adapt.config import with_values
from d2_adapt.datasets.dataset import Dataset
from d2_adapt.datasets.from_config import SAMPLE_PREFIX, image_paths, labelled_dataset, registered_dataset
from d2_adapt.scenario import check_scenario
from pixel_adapt import InputError, load
from pixel_adapt.runs.fit_once import fit_once


@dataclass(frozen=True)
class TestSet:
    dataset: Dataset
    description: str
    distortion: str = ""

    def summary(self) -> dict[str, Any]:
        return self.dataset.summary() | {"description": self.description, "distortion": self.distortion or None}


@dataclass(frozen=True)
class Plan:
    cfg: CfgNode
    """The config with datasets, class count and mask format filled in."""
    source: Dataset
    train: Dataset
    tests: dict[str, TestSet]
    """Under the roles "target" and "clean"; either may be absent."""
    unlabelled: list[Path]
    """The images to fit on; empty if there is nothing to fit."""

    @property
    def is_sample(self) -> bool:
        return self.source.location.startswith(SAMPLE_PREFIX)

    def summary(self) -> dict[str, Any]:
        """The `data` of a run record."""
        scored = {path.resolve() for test in self.tests.values() for path in test.dataset.paths}
        return {
            "sample": self.is_sample,
            "classes": self.source.classes,
            "train": self.train.summary(),
            "tests": {role: test.summary() for role, test in self.tests.items()},
            "fit_saw_test_images": any(path.resolve() in scored for path in self.unlabelled)
            if self.unlabelled
            else None,
        }

    def fitted_config(self) -> CfgNode:
        """The config with ADAPT.ADAPTER naming a file, fitted now unless the cache has it."""
        if not self.unlabelled:
            return self.cfg
        adapt = self.cfg.ADAPT
        camera = None if adapt.TARGET.IMAGES else load(adapt.TARGET.DISTORTION)
        path = fit_once(self.source.paths, self.unlabelled, adapt.METHOD, max(self.cfg.SEED, 0), camera)
        return with_values(self.cfg, {"ADAPT.ADAPTER": str(path), "ADAPT.TARGET.IMAGES": ""})


def prepare(cfg: CfgNode) -> CfgNode:
    """For your own trainer: a copy of `cfg` with its datasets registered and its adapter fitted."""
    return make_plan(cfg).fitted_config()


def make_plan(cfg: CfgNode) -> Plan:
    """Read and check all data that the config names."""
    check_scenario(cfg)
    unlabelled = _unlabelled_images(cfg)
    source = labelled_dataset(cfg, "ADAPT.SOURCE.TRAIN") or registered_dataset(cfg.DATASETS.TRAIN)
    if source is None:
        raise InputError("There is no training set. Set ADAPT.SOURCE.TRAIN.IMAGES and ADAPT.SOURCE.TRAIN.LABELS.")
    labelled_target = labelled_dataset(cfg, "ADAPT.TARGET.TRAIN") if cfg.ADAPT.SCENARIO == "oracle" else None
    train = (labelled_target or source).with_classes(source.classes)
    tests = _test_sets(cfg, source.classes)
    has_bitmasks = any(isinstance(item["segmentation"], dict) for item in source.objects + train.objects)
    values = {
        "DATASETS.TRAIN": (train.register(),),
        "DATASETS.TEST": tuple(test.dataset.register() for test in tests.values())[:1],
        "MODEL.ROI_HEADS.NUM_CLASSES": len(source.classes),
        "INPUT.MASK_FORMAT": "bitmask" if has_bitmasks else cfg.INPUT.MASK_FORMAT,
    }
    return Plan(with_values(cfg, values), source, train, tests, unlabelled)


def _unlabelled_images(cfg: CfgNode) -> list[Path]:
    if cfg.ADAPT.SCENARIO != "adapted" or cfg.ADAPT.ADAPTER:
        return []
    return image_paths(cfg, "ADAPT.TARGET" if cfg.ADAPT.TARGET.IMAGES else "ADAPT.SOURCE.SPARE")


def _test_sets(cfg: CfgNode, classes: list[str]) -> dict[str, TestSet]:
    tests, distortion = {}, cfg.ADAPT.TARGET.DISTORTION
    if real := labelled_dataset(cfg, "ADAPT.TARGET.TEST"):
        tests["target"] = TestSet(real.with_classes(classes), "target test images")
    clean = labelled_dataset(cfg, "ADAPT.SOURCE.TEST")
    # A base config's DATASETS.TEST does not go with a training set that ADAPT names.
    if not clean and not cfg.ADAPT.SOURCE.TRAIN.IMAGES:
        clean = registered_dataset(cfg.DATASETS.TEST)
    if clean:
        clean = clean.with_classes(classes)
        if distortion:
            tests["target"] = TestSet(clean, f"test images under {distortion}", distortion)
        tests["clean"] = TestSet(clean, "clean test images")
    return tests
