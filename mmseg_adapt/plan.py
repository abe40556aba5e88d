"""From a config to its data and its adapter."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.config import Config
from mmseg.registry import DATASETS

from mmseg_adapt.checkpoints import read_checkpoint
from mmseg_adapt.config import checked_scenario
from mmseg_adapt.config_history import comparable, lookup
from mmseg_adapt.data_settings import TEST, TRAIN, VAL
from mmseg_adapt.datasets import MaskFolderDataset, SyntheticSkyDataset
from mmseg_adapt.heads import heads_by_key
from mmseg_adapt.pipelines import Pipeline, with_our_readers
from mmseg_adapt.wrappers import inner_datasets, leaves, map_leaves
from pixel_adapt.adapters.spec import joined
from pixel_adapt.errors import InputError, first_few, unknown_name
from pixel_adapt.experiments.runs.fit_once import fit_once
from pixel_adapt.experiments.runs.plan import (
    Plan,
    TestSet,
    calibration_images,
    content_digest,
    target_footage,
    test_sets,
)
from pixel_adapt.io.class_masks import MaskFiles
from pixel_adapt.io.digests import digest
from pixel_adapt.io.image_sets import find_photos
from pixel_adapt.io.masks import read_mask


class Dataset:
    """A dataset's config without its pipeline, checked by building it."""

    def __init__(self, settings: Any, key: str, root: str) -> None:
        own = {name: value for name, value in settings.items() if name not in ("pipeline", "_delete_", "_scope_")}
        self.settings = {"type": "MaskFolderDataset"} | own
        name = self.settings["type"]
        if (kind := DATASETS.get(name) if isinstance(name, str) else name) is None:
            raise unknown_name(f"{key}.type", name, DATASETS.module_dict)
        if root and kind is not SyntheticSkyDataset:
            self.settings["data_root"] = str(Path(root).expanduser() / (self.settings.get("data_root") or ""))
        try:
            built = DATASETS.build(self.settings)
        except (ValueError, TypeError, OSError, AssertionError, RuntimeError) as error:
            is_optional = isinstance(error, OSError) and key.startswith(("val_", "test_"))
            advice = ". To do without it, set val_dataloader=None and test_dataloader=None." if is_optional else ""
            raise InputError(f"{key}: {error}{advice}") from error
        self._samples = [built.get_data_info(index) for index in range(len(built))]
        self.classes, self.palette = list(built.metainfo["classes"]), built.metainfo["palette"]
        self.paths = [Path(sample["img_path"]) for sample in self._samples]
        self.masks: MaskFiles | None = None
        if isinstance(built, MaskFolderDataset):
            self.masks = MaskFiles([Path(sample["seg_map_path"]) for sample in self._samples], built.label_values)
            # So that building it again does not scan the masks again
            self.settings |= {"label_values": built.label_values} if kind is MaskFolderDataset else {}
        if not self.paths:
            raise InputError(f"{key} holds no images. Check its folders and file suffixes.")
        if not all(sample.get("seg_map_path") for sample in self._samples):
            raise InputError(f"{key} has no masks. Set its data_prefix.seg_map_path.")
        if missing := [sample["seg_map_path"] for sample in self._samples if not Path(sample["seg_map_path"]).exists()]:
            raise InputError(f"{key} lacks the masks {first_few(missing, 2)}. Make them, or correct seg_map_suffix.")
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
        return self.settings | {"pipeline": with_our_readers(pipeline) if self.masks else list(pipeline)}

    def _refuse_black_and_white(self, key: str) -> None:
        masks = (read_mask(Path(sample["seg_map_path"]))[0] for sample in self._samples[:: len(self.paths) // 50 + 1])
        if set().union(*(np.unique(mask).tolist() for mask in masks)) == {0, 255}:
            raise InputError(
                f"{key}: its masks hold 0 and 255, which {self.settings['type']} reads as one class and 'ignore'. "
                "Use type='MaskFolderDataset'."
            )


class WrappedDataset(Dataset):
    """The host builds the wrappers. Each dataset inside them is checked on its own."""

    def __init__(self, settings: Mapping[str, Any], key: str, root: str) -> None:
        self.settings = {name: value for name, value in settings.items() if name not in ("_delete_", "_scope_")}
        self._parts = [Dataset(leaf, key, root) for leaf in leaves(settings)]
        for part in self._parts:
            _check_classes(part, self._parts[0])
        self.classes, self.palette, self.masks = self._parts[0].classes, self._parts[0].palette, None
        self.paths = [path for part in self._parts for path in part.paths]
        self.location = ", ".join(dict.fromkeys(part.location for part in self._parts))

    @cached_property
    def digest(self) -> str:
        parts = iter(self._parts)
        return digest(repr(map_leaves(self.settings, lambda _: {"digest": next(parts).digest})))

    def with_pipeline(self, pipeline: Pipeline) -> dict[str, Any]:
        parts = iter(self._parts)
        return map_leaves(self.settings, lambda _: next(parts).with_pipeline(pipeline))


def checked_dataset(settings: Any, key: str, root: str) -> Dataset:
    if not isinstance(settings, Mapping):
        raise InputError(f"{key} must be a dataset, such as dict(images='frames', masks='labels').")
    return (WrappedDataset if inner_datasets(settings) else Dataset)(settings, key, root)


class UnlabeledImages(Dataset):
    """Clean images, under the classes of the trained model that is calibrated on them."""

    def __init__(self, cfg: Config, tests: list[Dataset]) -> None:
        folder = _under_root(cfg, cfg.adapt.source.images)
        self.paths = calibration_images(find_photos(folder, "adapt.source.images: the folder"), tests)
        self.location, self.masks = str(folder), None
        if not (weights := find_weights(cfg)):
            raise InputError("There is no model to calibrate. Set load_from to a trained one.")
        known = dataset_meta(weights)
        known = (
            {"classes": tests[0].classes, "palette": tests[0].palette} if tests and not known.get("classes") else known
        )
        count = max(head["num_classes"] for key, head in heads_by_key(cfg.model) if "decode_head" in key)
        self.classes = list(known.get("classes") or (f"class {number}" for number in range(count)))
        self.palette = known.get("palette") or np.random.RandomState(0).randint(0, 255, (len(self.classes), 3))

    @cached_property
    def digest(self) -> str:
        return digest([self.classes, content_digest(self.paths, lambda path: ([path], None))])


def dataset_meta(weights: Path) -> dict[str, Any]:
    return (read_checkpoint(weights).get("meta") or {}).get("dataset_meta") or {}


def find_weights(cfg: Config) -> Path | None:
    name = cfg.get("load_from")
    if name and not Path(str(name)).expanduser().is_file():
        raise InputError(f"load_from: there is no file {name}. Give the path of a local checkpoint.")
    return Path(str(name)).expanduser() if name else None


def find_target_footage(cfg: Config) -> list[list[Path]]:
    target, keys = cfg.adapt.target, ("adapt.target.images", "adapt.target.match")
    return target_footage(str(cfg.adapt.data_root), joined(target.images), target.match, *keys)


def make_plan(cfg: Config) -> Plan[Dataset]:
    """Read and check all data that the config names."""
    scenario, adapt = checked_scenario(cfg), cfg.adapt

    def dataset(side: str, name: str) -> Dataset | None:
        if not (settings := adapt[side][name]):
            return None
        # A message names the place where the user wrote the dataset.
        loaders = {"train": [TRAIN], "test": [VAL, TEST]}.get(name, [])
        keys = [key for key in loaders if comparable(lookup(cfg, key)) == comparable(settings)]
        return checked_dataset(settings, " and ".join(keys) or f"adapt.{side}.{name}", adapt.data_root)

    footage = []
    if scenario.reads_footage:
        footage = find_target_footage(cfg)
    elif scenario.needs_fit and (spare := dataset("source", "spare")):
        footage = [spare.paths]
    real, train = dataset("target", "test"), dataset("target", "train") if scenario.name == "oracle" else None
    if adapt.source.images and scenario.recipe.fine_tuning:
        raise InputError(
            "adapt.source.images has no labels, so it serves only adapt.recipe='calibrate'. To train, set "
            "adapt.source.train."
        )
    source, clean = None if adapt.source.images else dataset("source", "train"), dataset("source", "test")
    source = UnlabeledImages(cfg, list(filter(None, (clean, real)))) if adapt.source.images else source
    if source is None:
        raise InputError("There is no training set. Set adapt.source.train, such as dict(type='SyntheticSkyDataset').")
    few = dataset("target", "few_shot") if scenario.name == "adapted" else None
    for other in filter(None, (real, train, clean, few)):
        _check_classes(other, source)
    return Plan(source, train or source, test_sets(real, clean, scenario.distortion), footage, scenario.needs_fit, few)


def validation_set(cfg: Config, plan: Plan[Dataset]) -> TestSet[Dataset] | None:
    """What is scored during training: the set of `val_dataloader` as the target camera shows it, or a test set."""
    if not (settings := lookup(cfg, VAL)):
        return next(iter(plan.tests.values()), None)
    dataset = checked_dataset(settings, VAL, cfg.adapt.data_root)
    _check_classes(dataset, plan.source)
    return TestSet(dataset, "validation images", checked_scenario(cfg).distortion)


def _check_classes(dataset: Dataset, source: Dataset) -> None:
    if dataset.classes != source.classes:
        raise InputError(
            f"{dataset.location} has the classes {dataset.classes}, and the model or its training set has "
            f"{source.classes}. Make them equal."
        )


def valid_region_file(cfg: Config) -> Path | None:
    return _under_root(cfg, cfg.adapt.target.mask) if cfg.adapt.target.mask else None


def fit_adapter(cfg: Config, plan: Plan[Dataset]) -> Path:
    """The adapter file for the plan's unlabelled images, fitted now unless the cache has it."""
    scenario, source = checked_scenario(cfg), plan.source
    seed = lookup(cfg, "randomness.seed") or 0
    method = cfg.adapt.preset, dict(cfg.adapt.settings or {}), cfg.adapt.minutes
    return fit_once(scenario, source.paths, plan.unlabeled, seed, *method, source.masks, valid_region_file(cfg))


def _under_root(cfg: Config, name: object) -> Path:
    return Path(str(cfg.adapt.data_root)).expanduser() / Path(str(name)).expanduser()
