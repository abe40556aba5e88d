"""The one trainer behind every scenario."""

from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.device import get_device
from mmengine.dist import is_distributed

from mmseg_adapt.averaging import start_averaging, take_averaged_weights
from mmseg_adapt.checkpoints import AtomicRunner, SafeCheckpointHook, read_checkpoint
from mmseg_adapt.checks import LabelCheckHook
from mmseg_adapt.config import checked_scenario
from mmseg_adapt.heads import ignored_label
from mmseg_adapt.hooks import ChannelsLastHook, PreviewHook, ProgressHook, QuickResumeHook
from mmseg_adapt.length import Length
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
    """The last checkpoint, and how many iterations or epochs it has finished."""
    length = Length.of(cfg)

    def read_progress(checkpoint: Path) -> int:
        return read_checkpoint(checkpoint)["meta"].get("epoch" if length.by_epoch else "iter", 0)

    return resume_point(folder, read_progress, length.value, length.key, length.unit)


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
    length = Length.of(cfg)
    console.say(f"Carrying on from {length.unit} {done}" if done else f"{title} for {length.value} {length.unit}s")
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
        runner.register_hook(ChannelsLastHook())
    for hook in (
        SafeCheckpointHook(),
        QuickResumeHook(),
        DivergenceHook(),
        LabelCheckHook(len(data.classes), ignored_label(cfg.model)),
        PreviewHook(cfg.adapt.preview_interval),
        progress,
    ):
        runner.register_hook(hook)
    if recipe.weight_averaging:
        start_averaging(runner, runner.max_iters if length.by_epoch else length.value)
    try:
        runner.train()
    except FloatingPointError:
        raise InputError(f"{title} diverged at iteration {runner.iter}. Lower optim_wrapper.optimizer.lr.") from None
    finally:
        progress.close()
    take_averaged_weights(runner)
    model = getattr(runner.model, "module", runner.model)
    on_main_process(lambda: save_model(model, data.classes, data.palette, to))
