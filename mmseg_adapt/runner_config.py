"""From a run's config to the one that MMEngine's Runner gets for one training."""

import copy
import secrets
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.device import get_device
from mmengine.dist import is_distributed

from mmseg_adapt.config_history import lookup
from mmseg_adapt.length import Length
from mmseg_adapt.precision import CpuAmpOptimWrapper
from pixel_adapt.experiments.runs.folder import seed_from


def runner_config(
    cfg: Config, folder: Path, seed: int, done: int, train_set: dict[str, Any], val_set: dict[str, Any] | None
) -> Config:
    """`done` iterations or epochs are finished. The two sets are dataset configs with their pipelines."""
    # MMEngine dumps the config into the folder under its file's name, which could be the user's own file.
    # It also prints the config for its log and for every checkpoint, and formatting takes up to a second each time.
    cfg = Config(copy.deepcopy(cfg.to_dict()), cfg_text=" ", filename="mmengine_config.py", format_python_code=False)
    cfg.work_dir, cfg.resume = str(folder), bool(done)
    # Loggers and visualizers are kept by name, and a second training would write to the first one's folder.
    cfg.experiment_name = f"{cfg.get('experiment_name') or 'run'}_{secrets.token_hex(4)}"
    if cfg.get("visualizer"):
        cfg.visualizer.name = cfg.experiment_name
    cfg.randomness = {**(cfg.get("randomness") or {}), "seed": seed_from(seed, done)}
    cfg.train_dataloader.dataset = train_set
    cfg.test_dataloader = cfg.test_cfg = cfg.test_evaluator = None
    _set_validation(cfg, val_set)
    cfg.launcher = "pytorch" if is_distributed() else "none"
    if get_device() == "cpu":
        _set_cpu_parts(cfg)
    return cfg


def _set_validation(cfg: Config, dataset: dict[str, Any] | None) -> None:
    """Without a val set or evaluator of the user's, validating only at the end would repeat the run's own scoring."""
    length = Length.of(cfg).value
    is_asked_for = lookup(cfg, "val_dataloader.dataset") or cfg.get("val_evaluator")
    is_asked_for = is_asked_for or lookup(cfg, "default_hooks.checkpoint.save_best")
    if dataset and (is_asked_for or cfg.train_cfg.get("val_interval", length) < length):
        defaults = {"batch_size": 1, "sampler": {"type": "DefaultSampler", "shuffle": False}}
        cfg.val_dataloader = {**defaults, **(cfg.get("val_dataloader") or {}), "dataset": dataset}
        cfg.val_cfg = cfg.get("val_cfg") or {}
        cfg.val_evaluator = cfg.get("val_evaluator") or {"type": "ClassScoresMetric"}
    else:
        cfg.val_dataloader = cfg.val_cfg = cfg.val_evaluator = None


def _set_cpu_parts(cfg: Config) -> None:
    """MMEngine's mixed precision and its default model wrapper are written for GPUs."""
    if cfg.optim_wrapper.get("type") == "AmpOptimWrapper":
        cfg.optim_wrapper.type = CpuAmpOptimWrapper.__name__
    if is_distributed():
        default = {"broadcast_buffers": False, "find_unused_parameters": cfg.get("find_unused_parameters", False)}
        cfg.model_wrapper_cfg = {**(cfg.get("model_wrapper_cfg") or default), "device_ids": None}
