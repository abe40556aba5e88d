"""The one trainer behind every scenario."""

from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.dist import is_distributed

from mmseg_adapt.averaging import start_averaging, take_averaged_weights
from mmseg_adapt.checkpoints import AtomicRunner, SafeCheckpointHook, read_checkpoint
from mmseg_adapt.config import checked_scenario
from mmseg_adapt.config_keys import KEYS
from mmseg_adapt.hooks import PreviewHook, ProgressHook, QuickResumeHook
from mmseg_adapt.models import save_model
from mmseg_adapt.pipelines import with_training_adapter
from mmseg_adapt.plan import Dataset
from mmseg_adapt.precision import DivergenceHook
from mmseg_adapt.runner_config import runner_config
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.folder import resume_point
from pixel_adapt.experiments.runs.plan import few_shot_repeats
from pixel_adapt.experiments.runs.recipe import PLAIN
from pixel_adapt.runtime import console
from pixel_adapt.runtime.distributed import on_main_process


def find_resume_point(cfg: Config, folder: Path) -> tuple[Path | None, int]:
    def read_iterations(checkpoint: Path) -> int:
        return read_checkpoint(checkpoint)["meta"].get("iter", 0)

    return resume_point(folder, read_iterations, cfg.train_cfg.max_iters, KEYS.iterations)


def train(
    cfg: Config,
    folder: Path,
    data: Dataset,
    spec: str,
    seed: int,
    title: str,
    val_set: dict[str, Any] | None,
    to: Path,
    few_shot: Dataset | None = None,
) -> None:
    """Train on `data` through the adapter, carrying on from the folder's last checkpoint, and save the weights `to`."""
    checkpoint, done = find_resume_point(cfg, folder)
    console.say(f"Carrying on from iteration {done}" if done else f"{title} for {cfg.train_cfg.max_iters} iterations")
    recipe = checked_scenario(cfg).recipe if spec else PLAIN
    pipeline = with_training_adapter(cfg.train_pipeline, spec, device=cfg.adapt.device, clean_share=recipe.clean_share)
    train_set = data.with_pipeline(pipeline)
    if few_shot:
        times = few_shot_repeats(len(data.paths), len(few_shot.paths))
        few = {"type": "RepeatDataset", "dataset": few_shot.with_pipeline(cfg.train_pipeline), "times": times}
        # Their classes are checked to be equal, and each dataset applies its own label map.
        unequal = ["palette", "label_map", "reduce_zero_label", "classes"]
        train_set = {"type": "ConcatDataset", "datasets": [train_set, few], "ignore_keys": unequal}
    cfg = runner_config(cfg, folder, seed, done, train_set, val_set)
    cfg.load_from = str(checkpoint) if done else cfg.get("load_from")
    runner, progress = AtomicRunner.from_cfg(cfg), ProgressHook(title)
    if get_device() == "cpu" and not is_distributed():
        # CPU convolutions and norms are much faster in this layout, and their results are the same.
        runner.model.to(memory_format=torch.channels_last)
    for hook in (
        SafeCheckpointHook(),
        QuickResumeHook(),
        DivergenceHook(),
        PreviewHook(cfg.adapt.preview_interval),
        progress,
    ):
        runner.register_hook(hook)
    if recipe.weight_averaging:
        start_averaging(runner, cfg.train_cfg.max_iters)
    try:
        runner.train()
    except FloatingPointError:
        raise InputError(f"{title} diverged at iteration {runner.iter}. Lower optim_wrapper.optimizer.lr.") from None
    finally:
        progress.close()
    take_averaged_weights(runner)
    model = getattr(runner.model, "module", runner.model)
    on_main_process(lambda: save_model(model, data.classes, data.palette, to))
