"""Loading a config, and its `adapt` section. docs/mmsegmentation.md describes each key."""

import difflib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.utils import import_modules_from_strings

from mmseg_adapt.config_history import ConfigHistory
from mmseg_adapt.config_keys import DEFAULT_HOOKS, USED_KEYS
from mmseg_adapt.data_settings import effective_pipeline, resolve_data
from mmseg_adapt.heads import class_weights_by_key, heads_by_key
from pixel_adapt.adapters.spec import joined
from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.experiments.runs.scenario import Scenario
from pixel_adapt.io.shipped_configs import SHIPPED, find_config
from pixel_adapt.methods.registry import DEFAULT_METHOD

ADAPT_DEFAULTS: dict[str, Any] = {
    "scenario": "adapted",
    "recipe": "default",
    "keep_clean": True,
    "adapter": "",
    "method": DEFAULT_METHOD,
    "preset": "default",
    "settings": None,
    "minutes": 0,
    "device": "auto",
    "data_root": "",
    "train_baseline": True,
    "preview_interval": 1000,
    "source": {"images": "", "train": None, "test": None, "spare": None},
    "target": {"images": "", "match": [], "mask": "", "distortion": "", "train": None, "test": None, "few_shot": None},
}
SHIPPED_BASE = "shipped_base"
# Under this key a loaded config lists the heads whose class count the user has changed, and their own class weights.
CHOSEN_HEADS = "heads_with_chosen_num_classes"


def load_config(name: str, options: Mapping[str, Any] | None = None) -> Config:
    """Load a config by its path or shipped name, with the command line's dotted `options` over it.

    A config is laid over its `shipped_base`, so that a user's file needs no path to ours. With no `model`, the default
    is base_clouds.py. The result holds the pipelines that are in effect as `train_pipeline` and `test_pipeline`, and
    all datasets under `adapt`.
    """
    path, history = find_config(name, ".py"), ConfigHistory()
    cfg = _read(path, history)
    inherited = len(history)
    history.add(cfg)
    _merge_options(cfg, history, options or {})
    cfg.adapt = _with_defaults(ADAPT_DEFAULTS, cfg.get("adapt", {}), "adapt")
    history.add(cfg)
    resolve_data(cfg, history)
    counts = {key: f"{key}.num_classes" for key, _ in heads_by_key(cfg.model)}
    cfg[CHOSEN_HEADS] = [head for head, key in counts.items() if history.set_in(key) >= max(inherited, 1)]
    cfg[CHOSEN_HEADS] += [key for key, *_ in class_weights_by_key(cfg.model) if history.set_in(key) >= inherited]
    _fill_in(cfg, path)
    return cfg


def _read(path: Path, history: ConfigHistory) -> Config:
    """The history gets all that the file inherits."""
    try:
        cfg = own = Config.fromfile(str(path))
        if base := own.pop(SHIPPED_BASE, None if "model" in own else "base_clouds.py"):
            if base not in (known := sorted(one.name for one in SHIPPED.glob("base_*.py"))):
                raise unknown_name(SHIPPED_BASE, base, known)
            cfg = Config.fromfile(str(SHIPPED / base))
            history.add(cfg)
        history.add_bases(own)
    except InputError:
        raise
    except Exception as error:  # a config is a program
        raise InputError(f"{path} cannot be loaded ({type(error).__name__}: {error}). Correct it.") from error
    if cfg is not own:
        _check_spelling(own, [*cfg, *USED_KEYS, SHIPPED_BASE], path)
        _merge(cfg, own.to_dict(), str(path))
    return cfg


def _merge_options(cfg: Config, history: ConfigHistory, options: Mapping[str, Any]) -> None:
    known = [*USED_KEYS, "custom_imports"]
    for key in options:
        section = key.partition(".")[0]
        if section not in known and section in cfg:
            raise InputError(
                f"{section} is only a variable of the config, so {key} would change nothing. Set the key that uses "
                "it, such as optim_wrapper.optimizer.lr or train_dataloader.dataset.data_root."
            )
        if section not in known:
            raise unknown_name("key in --cfg-options:", section, known)
    for split in ("train", "test"):
        if any(key.startswith(f"{split}_pipeline.") for key in options):
            cfg[f"{split}_pipeline"] = effective_pipeline(cfg, history, split)
    _merge(cfg, options, "--cfg-options")
    if any(key.startswith("custom_imports") for key in options):
        import_modules_from_strings(**cfg.custom_imports)


def _merge(cfg: Config, values: Mapping[str, Any], origin: str) -> None:
    try:
        cfg.merge_from_dict(dict(values))
    except (KeyError, TypeError) as error:
        raise InputError(f"{origin}: {error}") from error


def _fill_in(cfg: Config, path: Path) -> None:
    cfg.work_dir = str(cfg.get("work_dir") or f"output/{path.stem}")
    cfg.default_scope = cfg.get("default_scope") or "mmseg"
    if cfg.get("data_preprocessor"):
        # As the Runner does. Scoring and predicting build the model without a Runner.
        cfg.model.setdefault("data_preprocessor", cfg.data_preprocessor)
    if hooks := cfg.get("default_hooks"):
        # The Runner takes None only for its own hooks, although MMSegmentation's bases add another.
        cfg.default_hooks = {name: hook for name, hook in hooks.items() if hook or name in DEFAULT_HOOKS}


def checked_scenario(cfg: Config) -> Scenario:
    adapt, target = cfg.adapt, cfg.adapt.target
    scenario = Scenario(
        name=adapt.scenario,
        adapter=joined(adapt.adapter),
        method=adapt.method,
        distortion=str(target.distortion or ""),
        has_spare_source=bool(adapt.source.spare),
        has_target_images=bool(target.images),
        has_target_train=bool(target.train),
        has_target_test=bool(target.test),
        spell=str.lower,
        recipe_name=adapt.recipe,
        keeps_clean=bool(adapt.keep_clean),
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
