"""Settings that a run cannot honor are refused before it starts."""

from typing import Any

from mmengine.config import Config
from mmengine.dataset import Compose
from mmengine.device import get_device
from mmengine.dist import is_distributed
from mmengine.hooks import Hook
from mmseg.registry import DATASETS

from mmseg_adapt.config_history import lookup
from mmseg_adapt.length import MAX_ITERS, Length
from mmseg_adapt.pipelines import Pipeline, step_name
from mmseg_adapt.plan import Dataset
from mmseg_adapt.wrappers import leaves
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.plan import evenly_spaced
from pixel_adapt.io.class_masks import IGNORE, check_labels
from pixel_adapt.runtime import console

CHECKED_SAMPLES = 16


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
    if (length := Length.of(cfg)).value < 1:
        raise InputError("train_cfg needs max_iters or max_epochs, of 1 or more.")
    if length.by_epoch and (lookup(cfg, MAX_ITERS) or "InfiniteSampler" in repr(cfg.train_dataloader.get("sampler"))):
        raise InputError(
            "To train by epochs, give train_cfg _delete_=True and no max_iters, and give train_dataloader a "
            "DefaultSampler. An epoch of an InfiniteSampler never ends."
        )
    if cfg.get("resume") and cfg.get("load_from"):
        raise InputError(
            "resume=True with load_from would resume from that file, but a run resumes from its own work_dir. "
            "Remove resume=True. Add --resume to carry on in work_dir."
        )
    if lookup(cfg, "default_hooks.checkpoint.out_dir"):
        raise InputError("A run finds its checkpoints in work_dir. Remove default_hooks.checkpoint.out_dir.")
    if is_distributed() and get_device() == "cpu" and (cfg.get("sync_bn") or "SyncBN'" in repr(cfg.model)):
        raise InputError("SyncBN needs GPUs. Use one process, or the norm type BN without sync_bn.")


def check_pipeline(key: str, dataset: Dataset, pipeline: Pipeline, ignored: int = IGNORE) -> None:
    """Build the steps. Unless our reader has checked all masks, also look at the labels that a few samples get."""
    try:
        Compose(leaves(settings := dataset.with_pipeline(pipeline))[0]["pipeline"])
    except (KeyError, TypeError, AssertionError, ImportError, RuntimeError) as error:
        raise InputError(f"{key} cannot be built ({error}). Correct that step.") from error
    if not dataset.masks:
        built = DATASETS.build(settings)
        for index in evenly_spaced(range(len(built)), CHECKED_SAMPLES):
            check_sample(built[index]["data_samples"], len(dataset.classes), ignored)


def check_sample(sample: Any, class_count: int, ignored: int) -> None:
    if "gt_sem_seg" in sample:
        check_labels(sample.gt_sem_seg.data.cpu().numpy(), class_count, ignored, sample.get("seg_map_path", "A mask"))


def _check_pipelines(cfg: Config, trains: bool) -> None:
    for key, instead in (("train_pipeline", "adapt.adapter"), ("test_pipeline", "adapt.target.distortion")):
        if "PixelAdapt" in repr(cfg[key]):
            raise InputError(f"This tool adds PixelAdapt to {key} itself. Remove it there, and set {instead}.")
    if trains and "PhotoMetricDistortion" in map(step_name, cfg.train_pipeline) and cfg.adapt.scenario == "adapted":
        console.say(
            "train_pipeline has PhotoMetricDistortion, whose random jitter can hide the effect of a colour adapter."
        )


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


class LabelCheckHook(Hook):
    """Names the mask whose label would otherwise end the training inside a loss, or inside a CUDA kernel."""

    def __init__(self, class_count: int, ignored: int) -> None:
        self._limits = class_count, ignored

    def before_train_iter(self, runner: Any, batch_idx: int, data_batch: Any = None) -> None:
        for sample in data_batch["data_samples"]:
            check_sample(sample, *self._limits)
