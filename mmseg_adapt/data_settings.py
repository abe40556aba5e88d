"""A config can name its data in MMEngine's dataloaders or under `adapt`, and a pipeline in three places.

The setting that was given later wins. Afterwards all places agree, so a run's stored config shows what ran.
"""

import copy
from collections.abc import Mapping
from typing import Any

from mmengine.config import Config

from mmseg_adapt.config_history import ConfigHistory, comparable, lookup
from mmseg_adapt.wrappers import inner_datasets, leaves, map_leaves
from pixel_adapt.errors import InputError
from pixel_adapt.runtime import console

TRAIN, VAL, TEST = (f"{split}_dataloader.dataset" for split in ("train", "val", "test"))


def effective_pipeline(cfg: Config, history: ConfigHistory, split: str) -> Any:
    """The pipeline of "train" or "test". One that a dataset names goes before a variable of the same age."""
    loader = TRAIN if split == "train" else _test_key(history)
    keys = [_pipeline_key(cfg, f"adapt.source.{split}"), _pipeline_key(cfg, loader), f"{split}_pipeline"]
    latest = [key for key in keys if history.value(key) and not any(history.overrides(other, key) for other in keys)]
    if set(keys[:2]) <= set(latest) and history.value(keys[0]) != history.value(keys[1]):
        raise InputError(f"{keys[0]} and {keys[1]} differ. Remove the one that you do not mean.")
    return copy.deepcopy(lookup(cfg, latest[0])) if latest else None


def _pipeline_key(cfg: Config, key: str) -> str:
    """Of a dataset, or of the first one inside its wrappers."""
    if isinstance(settings := lookup(cfg, key), Mapping) and inner_datasets(settings):
        if settings.get("pipeline") or len({repr(comparable(one.get("pipeline"))) for one in leaves(settings)}) > 1:
            raise InputError(
                f"{key} has several pipelines. This tool puts the adapter into one, which all datasets must share. "
                "For more, add PixelAdapt to each yourself, and train with MMSegmentation's own script."
            )
        return _pipeline_key(cfg, f"{key}.dataset" if settings.get("dataset") else f"{key}.datasets.0")
    return f"{key}.pipeline"


def resolve_data(cfg: Config, history: ConfigHistory) -> None:
    """Fill in `adapt.source`, `train_pipeline` and `test_pipeline`, and make the dataloaders agree with them."""
    source, test_key = cfg.adapt.source, _test_key(history)
    pipelines = {split: effective_pipeline(cfg, history, split) for split in ("train", "test")}
    is_leftover = {key: _is_leftover(history, key) for key in (VAL, TEST)}
    source.train = _dataset(cfg, history, "adapt.source.train", TRAIN)
    if not is_leftover[test_key] and history.value(test_key) != history.value("adapt.target.test"):
        source.test = _dataset(cfg, history, "adapt.source.test", test_key)
    for split in pipelines:
        cfg[f"{split}_pipeline"] = _shared_with_target(cfg, split, pipelines[split])
        if lookup(source, f"{split}.pipeline"):
            source[split].pipeline = cfg[f"{split}_pipeline"]
    if any(is_leftover.values()) and not (source.test or cfg.adapt.target.test):
        console.say(
            "You replaced the inherited training set, so its val and test sets are not used. Set adapt.source.test."
        )
    _show(cfg, TRAIN, source.train, cfg.train_pipeline)
    _show(cfg, TEST, source.test, cfg.test_pipeline)
    val_pipeline = lookup(cfg, f"{VAL}.pipeline")
    if test_key == VAL or not val_pipeline or history.overrides("test_pipeline", f"{VAL}.pipeline"):
        val_pipeline = cfg.test_pipeline
    _show(cfg, VAL, lookup(cfg, VAL) if history.value(VAL) and not is_leftover[VAL] else None, val_pipeline)


def _test_key(history: ConfigHistory) -> str:
    """The dataloader's key that stands for the test set."""
    if history.value("adapt.source.test") or not history.value(VAL):
        return TEST
    # Stock configs say `test_dataloader = val_dataloader`, so a later change to the second is meant for both.
    pairs = [(VAL, TEST), (f"{VAL}.pipeline", f"{TEST}.pipeline")]
    was_copy = all(history.value(val, history.set_in(TEST)) == history.value(test) for val, test in pairs)
    follows = was_copy and any(history.overrides(val, test) for val, test in pairs)
    return VAL if follows or not history.value(TEST) else TEST


def _is_leftover(history: ConfigHistory, key: str) -> bool:
    """Whether an inherited val or test set belongs to data that `adapt.source` has replaced."""
    replaces_all = history.overrides("adapt.source.train", TRAIN) and history.overrides("adapt.source.train", key)
    is_the_test_set = history.value(key) == history.value(TEST) or not history.value(TEST)
    return replaces_all or (is_the_test_set and history.overrides("adapt.source.test", key))


def _dataset(cfg: Config, history: ConfigHistory, ours: str, theirs: str) -> Any:
    if not history.value(theirs) or history.overrides(ours, theirs):
        return lookup(cfg, ours)
    if history.value(ours) and history.value(ours) != history.value(theirs) and not history.overrides(theirs, ours):
        raise InputError(f"{ours} and {theirs} name different datasets. Remove the one that you do not mean.")
    return copy.deepcopy(lookup(cfg, theirs))


def _shared_with_target(cfg: Config, split: str, pipeline: Any) -> Any:
    """Scenarios can be compared only if the source and the target go through one pipeline."""
    own = lookup(cfg, f"adapt.target.{split}.pipeline")
    if own and pipeline and cfg.adapt.source[split] and comparable(own) != comparable(pipeline):
        raise InputError(
            f"adapt.target.{split}.pipeline differs from the pipeline of adapt.source.{split}. Both sets need the "
            f"same one. Give it once, as {split}_pipeline."
        )
    return own or pipeline


def _show(cfg: Config, key: str, dataset: Any, pipeline: Any) -> None:
    if lookup(cfg, key):
        cfg[key.removesuffix(".dataset")].dataset = dataset and map_leaves(
            dataset, lambda one: {**one, "pipeline": pipeline}
        )
