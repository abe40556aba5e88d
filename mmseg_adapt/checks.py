"""Settings that a run cannot honor are refused before it starts."""

from typing import Any

from mmengine.config import Config
from mmengine.dataset import Compose
from mmengine.device import get_device
from mmengine.dist import is_distributed

from mmseg_adapt.config_history import lookup
from mmseg_adapt.pipelines import step_name
from mmseg_adapt.wrappers import leaves
from pixel_adapt.errors import InputError
from pixel_adapt.io.class_masks import IGNORE
from pixel_adapt.runtime import console


def check_settings(cfg: Config, trains: bool) -> None:
    needed = [
        "test_pipeline",
        *(("train_pipeline", "train_dataloader", "train_cfg", "optim_wrapper") if trains else ()),
    ]
    if missing := [key for key in needed if not cfg.get(key)]:
        raise InputError(f"The config lacks {', '.join(missing)}. See base_clouds.py for what it needs.")
    _check_pipelines(cfg, trains)
    _check_scoring(cfg)
    if trains:
        _check_training(cfg)


def _check_training(cfg: Config) -> None:
    if cfg.train_cfg.get("type") != "IterBasedTrainLoop" or cfg.train_cfg.get("max_iters", 0) < 1:
        raise InputError("This tool counts iterations. Set train_cfg=dict(type='IterBasedTrainLoop', max_iters=N).")
    if cfg.get("resume") and cfg.get("load_from"):
        raise InputError(
            "resume=True with load_from would resume from that file, but a run resumes from its own work_dir. "
            "Remove resume=True. Add --resume to carry on in work_dir."
        )
    if lookup(cfg, "default_hooks.checkpoint.out_dir"):
        raise InputError("A run finds its checkpoints in work_dir. Remove default_hooks.checkpoint.out_dir.")
    if is_distributed() and get_device() == "cpu" and (cfg.get("sync_bn") or "SyncBN'" in repr(cfg.model)):
        raise InputError("SyncBN needs GPUs. Use one process, or the norm type BN without sync_bn.")


def check_pipeline(key: str, dataset: dict[str, Any]) -> None:
    """Builds the steps of a dataset config."""
    try:
        Compose(leaves(dataset)[0]["pipeline"])
    except (KeyError, TypeError, AssertionError) as error:
        raise InputError(f"{key} cannot be built ({error}). Correct that step.") from error


def _check_pipelines(cfg: Config, trains: bool) -> None:
    for key, instead in (("train_pipeline", "adapt.adapter"), ("test_pipeline", "adapt.target.distortion")):
        if "PixelAdapt" in repr(cfg[key]):
            raise InputError(f"This tool adds PixelAdapt to {key} itself. Remove it there, and set {instead}.")
    if trains and "PhotoMetricDistortion" in map(step_name, cfg.train_pipeline) and cfg.adapt.scenario == "adapted":
        console.say("train_pipeline has PhotoMetricDistortion, whose blind jitter can swamp a colour adapter.")


def _check_scoring(cfg: Config) -> None:
    if lookup(cfg, "test_cfg.type") not in (None, "TestLoop"):
        raise InputError("This tool scores in its own loop. Set test_cfg=dict(type='TestLoop').")
    metrics: Any = cfg.get("test_evaluator") or []
    for metric in metrics if isinstance(metrics, list | tuple) else [metrics]:
        if metric.get("format_only") or (metric.get("output_dir") and step_name(metric) == "IoUMetric"):
            raise InputError(
                "test_evaluator cannot write masks here. Remove that setting, and use `pixel-adapt predict`."
            )
        if metric.get("ignore_index", IGNORE) != IGNORE:
            raise InputError(
                f"test_evaluator.ignore_index must be {IGNORE}. Map the ignored value to it, with the dataset's "
                "label_values or reduce_zero_label."
            )
