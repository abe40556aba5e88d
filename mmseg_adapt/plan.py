"""From a config to its data and its adapter."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.config import Config
from mmseg.registry import DATASETS

from mmseg_adapt.config import checked_scenario
from mmseg_adapt.datasets import MaskFolderDataset
from mmseg_adapt.pipelines import Pipeline
from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.experiments.runs.fit_once import fit_once
from pixel_adapt.experiments.runs.plan import Plan, content_digest, test_sets
from pixel_adapt.io.class_masks import MaskFiles
from pixel_adapt.io.digests import digest
from pixel_adapt.io.image_sets import find_images, matching
from pixel_adapt.io.masks import read_mask


class Dataset:
    """A dataset's config without its pipeline, checked by building it."""

    def __init__(self, settings: Any, key: str, root: str) -> None:
        if not isinstance(settings, Mapping):
            raise InputError(f"{key} must be a dataset, such as dict(images='frames', masks='labels').")
        self.settings = {"type": "MaskFolderDataset"} | {k: v for k, v in settings.items() if k != "pipeline"}
        if (kind := DATASETS.get(self.settings["type"])) is None:
            raise unknown_name(f"{key}.type", self.settings["type"], DATASETS.module_dict)
        if root and self.settings["type"] != "SyntheticSkyDataset":
            self.settings["data_root"] = str(Path(root).expanduser() / self.settings.get("data_root", ""))
        try:
            built = kind(**{name: value for name, value in self.settings.items() if name != "type"})
        except (InputError, TypeError, OSError, AssertionError) as error:
            raise InputError(f"{key}: {error}") from error
        self._samples = [built.get_data_info(index) for index in range(len(built))]
        self.classes = list(built.metainfo["classes"])
        self.paths = [Path(sample["img_path"]) for sample in self._samples]
        self.masks: MaskFiles | None = None
        if isinstance(built, MaskFolderDataset):
            self.masks = MaskFiles([Path(sample["seg_map_path"]) for sample in self._samples], built.label_values)
            # So that building it again does not scan the masks again
            self.settings |= {"label_values": built.label_values} if kind is MaskFolderDataset else {}
        if not self.paths:
            raise InputError(f"{key} holds no images. Check its folders and file suffixes.")
        self.location = built.location if self.masks else str(self.paths[0].parent)
        if not self.masks:
            self._refuse_black_and_white(key)

    @cached_property
    def digest(self) -> str:
        def parts(sample: dict[str, Any]) -> tuple[list[Path], object]:
            meaning = [sample.get(key) for key in ("label_values", "label_map", "reduce_zero_label")]
            return [Path(sample["img_path"]), Path(sample["seg_map_path"])], meaning

        return digest([self.classes, content_digest(self._samples, parts)])

    def with_pipeline(self, pipeline: Pipeline) -> dict[str, Any]:
        return self.settings | {"pipeline": list(pipeline)}

    def _refuse_black_and_white(self, key: str) -> None:
        masks = (read_mask(Path(sample["seg_map_path"]))[0] for sample in self._samples[:: len(self.paths) // 50 + 1])
        if set().union(*(np.unique(mask).tolist() for mask in masks)) == {0, 255}:
            raise InputError(
                f"{key}: its masks hold 0 and 255, which {self.settings['type']} reads as one class and 'ignore'. "
                "Use type='MaskFolderDataset'."
            )


def make_plan(cfg: Config) -> Plan[Dataset]:
    """Read and check all data that the config names."""
    scenario, adapt = checked_scenario(cfg), cfg.adapt

    def dataset(side: str, name: str) -> Dataset | None:
        settings = adapt[side][name]
        return Dataset(settings, f"adapt.{side}.{name}", adapt.data_root) if settings else None

    unlabeled = []
    if scenario.needs_fit and scenario.has_target_images:
        found = find_images(_under_root(cfg, adapt.target.images), "adapt.target.images: the folder")
        unlabeled = matching(found, adapt.target.match, "adapt.target.match")
    elif scenario.needs_fit and (spare := dataset("source", "spare")):
        unlabeled = spare.paths
    real, train = dataset("target", "test"), dataset("target", "train") if scenario.name == "oracle" else None
    source, clean = dataset("source", "train"), dataset("source", "test")
    if source is None:
        raise InputError("There is no training set. Set adapt.source.train, such as dict(type='SyntheticSkyDataset').")
    for other in filter(None, (real, train, clean)):
        if other.classes != source.classes:
            raise InputError(
                f"{other.location} has the classes {other.classes}, and the source {source.classes}. Make them equal."
            )
    return Plan(source, train or source, test_sets(real, clean, scenario.distortion), unlabeled)


def valid_region_file(cfg: Config) -> Path | None:
    return _under_root(cfg, cfg.adapt.target.mask) if cfg.adapt.target.mask else None


def fit_adapter(cfg: Config, plan: Plan[Dataset]) -> Path:
    """The adapter file for the plan's unlabelled images, fitted now unless the cache has it."""
    scenario, source = checked_scenario(cfg), plan.source
    seed = cfg.get("randomness", {}).get("seed") or 0
    method = cfg.adapt.preset, dict(cfg.adapt.settings or {}), cfg.adapt.minutes
    return fit_once(scenario, source.paths, plan.unlabeled, seed, *method, source.masks, valid_region_file(cfg))


def _under_root(cfg: Config, name: object) -> Path:
    return Path(str(cfg.adapt.data_root)).expanduser() / Path(str(name)).expanduser()
