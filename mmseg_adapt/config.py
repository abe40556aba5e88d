"""Loading a config, and its `adapt` section. docs/mmsegmentation.md describes each key."""

import difflib
import inspect
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.runner import Runner

from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.experiments.runs.scenario import Scenario
from pixel_adapt.io.shipped_configs import SHIPPED, find_config

ADAPT_DEFAULTS: dict[str, Any] = {
    "scenario": "adapted",
    "recipe": "default",
    "adapter": "",
    "method": "color-plus",
    "preset": "default",
    "settings": None,
    "minutes": 0,
    "device": "auto",
    "data_root": "",
    "train_baseline": True,
    "preview_interval": 1000,
    "source": {"train": None, "test": None, "spare": None},
    "target": {"images": "", "match": [], "mask": "", "distortion": "", "train": None, "test": None},
}
RUNNER_KEYS = ("adapt", *inspect.signature(Runner).parameters)


def load_config(name: str, options: Mapping[str, Any] | None = None) -> Config:
    """A config with no `model` is laid over base_clouds.py, so that a user's file needs no path to ours."""
    path = find_config(name, ".py")
    try:
        cfg = Config.fromfile(str(path))
    except Exception as error:  # a config is a program
        raise InputError(f"{path} cannot be loaded ({type(error).__name__}: {error}). Correct it.") from error
    if "model" not in cfg:
        own, cfg = cfg, Config.fromfile(str(SHIPPED / "base_clouds.py"))
        _check_spelling(own, [*cfg, *RUNNER_KEYS], path)
        cfg.merge_from_dict(own.to_dict())
    for key in (key.split(".")[0] for key in options or {}):
        if key not in (*cfg, *RUNNER_KEYS):
            raise unknown_name("key in --cfg-options:", key, [*cfg, *RUNNER_KEYS])
    cfg.merge_from_dict(dict(options or {}))
    cfg.adapt = _with_defaults(ADAPT_DEFAULTS, cfg.get("adapt", {}), "adapt")
    cfg.adapt.source.train = cfg.adapt.source.train or (cfg.get("train_dataloader") or {}).get("dataset")
    cfg.work_dir = str(cfg.get("work_dir") or f"output/{path.stem}")
    return cfg


def checked_scenario(cfg: Config) -> Scenario:
    adapt, target = cfg.adapt, cfg.adapt.target
    scenario = Scenario(
        name=adapt.scenario,
        adapter=str(adapt.adapter or ""),
        method=adapt.method,
        distortion=str(target.distortion or ""),
        has_spare_source=bool(adapt.source.spare),
        has_target_images=bool(target.images),
        has_target_train=bool(target.train),
        has_target_test=bool(target.test),
        spell=str.lower,
        recipe_name=adapt.recipe,
    )
    scenario.check()
    return scenario


def _check_spelling(keys: Iterable[str], known: list[str], path: Path) -> None:
    """MMEngine accepts any key, so a misspelt one would do nothing. Names unlike any key are the config's variables."""
    for key in keys:
        if key not in known and (close := difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.8)):
            raise InputError(f"{path}: Unknown key '{key}'. Did you mean {close[0]}?")


def _with_defaults(defaults: Mapping[str, Any], given: Any, section: str) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"{section} is a section. Set the keys in it: {', '.join(defaults)}.")
    for key in given:
        if key not in defaults:
            raise unknown_name(f"key in {section}:", key, defaults)
    return {
        key: _with_defaults(value, given.get(key, {}), f"{section}.{key}")
        if isinstance(value, dict)
        else given.get(key, value)
        for key, value in defaults.items()
    }
