"""The one trainer behind every scenario."""

import copy
import secrets
from pathlib import Path

import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.dist import barrier, is_distributed, is_main_process

from mmseg_adapt.averaging import start_averaging, take_averaged_weights
from mmseg_adapt.checkpoints import AtomicRunner, SafeCheckpointHook, read_checkpoint
from mmseg_adapt.config import checked_scenario
from mmseg_adapt.hooks import BatchAdapterHook, PreviewHook, ProgressHook, QuickResumeHook
from mmseg_adapt.models import test_dataset
from mmseg_adapt.pipelines import with_training_adapter
from mmseg_adapt.plan import Dataset
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.folder import last_checkpoint
from pixel_adapt.experiments.runs.plan import TestSet
from pixel_adapt.experiments.runs.recipe import CLEAN_SHARE
from pixel_adapt.io.digests import seed_for
from pixel_adapt.io.torch_files import save_torch
from pixel_adapt.loaders.on_device import BatchAdapter
from pixel_adapt.runtime import console


def iterations_done(cfg: Config, folder: Path) -> int:
    """How far the last checkpoint in the folder has come."""
    checkpoint = last_checkpoint(folder) if (folder / "last_checkpoint").exists() else None
    done = read_checkpoint(checkpoint)["meta"]["iter"] if checkpoint else 0
    if done > cfg.train_cfg.max_iters:
        raise InputError(
            f"{checkpoint} is at iteration {done}, past train_cfg.max_iters. Raise that, or use --eval-only."
        )
    return done


def train(
    cfg: Config,
    folder: Path,
    data: Dataset,
    spec: str,
    seed: int,
    title: str,
    watched: TestSet[Dataset] | None,
    to: Path,
) -> None:
    """Train on `data` through the adapter, carrying on from the folder's last checkpoint, and save the weights `to`."""
    # MMEngine dumps the config into the folder under its file's name, which could be the user's own file.
    cfg = Config(copy.deepcopy(cfg.to_dict()), cfg_text=" ", filename="mmengine_config.py")
    done = iterations_done(cfg, folder)
    console.say(f"Carrying on from iteration {done}" if done else f"{title} for {cfg.train_cfg.max_iters} iterations")
    cfg.work_dir, cfg.resume = str(folder), bool(done)
    cfg.load_from = str(last_checkpoint(folder)) if done else cfg.get("load_from")
    # Loggers and visualizers are kept by name, and a second training would write to the first one's folder.
    cfg.experiment_name = f"run_{secrets.token_hex(4)}"
    if cfg.get("visualizer"):
        cfg.visualizer.name = cfg.experiment_name
    # With `done` in the seed, a resumed run does not repeat its start.
    cfg.randomness = {**cfg.get("randomness", {}), "seed": seed_for(seed, done) % 2**31}
    uses_recipe = bool(spec) and checked_scenario(cfg).uses_recipe
    options = {"device": cfg.adapt.device, "clean_share": CLEAN_SHARE if uses_recipe else 0}
    on_device = BatchAdapter.of(spec or "identity", True, **options)
    pipeline = with_training_adapter(cfg.train_pipeline, "" if on_device else spec, **options)
    cfg.train_dataloader.dataset = data.with_pipeline(pipeline)
    cfg.update({f"{split}_{part}": None for split in ("val", "test") for part in ("dataloader", "cfg", "evaluator")})
    if watched and cfg.train_cfg.get("val_interval", 0) < cfg.train_cfg.max_iters and "val_interval" in cfg.train_cfg:
        sampler = {"type": "DefaultSampler", "shuffle": False}
        cfg.val_dataloader = {"batch_size": 1, "sampler": sampler, "dataset": test_dataset(cfg, watched)}
        cfg.val_cfg, cfg.val_evaluator = {}, {"type": "ClassScoresMetric"}
    if is_distributed():
        cfg.launcher = "pytorch"
        if get_device() == "cpu":
            cfg.model_wrapper_cfg = {"device_ids": None}
    runner, progress = AtomicRunner.from_cfg(cfg), ProgressHook(title)
    if get_device() == "cpu" and not is_distributed():
        # CPU convolutions and norms are much faster in this layout, and their results are the same.
        runner.model.to(memory_format=torch.channels_last)
    for hook in (SafeCheckpointHook(), PreviewHook(cfg.adapt.preview_interval), progress):
        runner.register_hook(hook)
    if uses_recipe:
        start_averaging(runner, cfg.train_cfg.max_iters)
    if on_device:
        runner.register_hook(BatchAdapterHook(on_device))
    if done:
        runner.register_hook(QuickResumeHook())
    try:
        model = runner.train()
    except FloatingPointError:
        raise InputError(f"{title} diverged at iteration {runner.iter}. Lower optim_wrapper.optimizer.lr.") from None
    finally:
        progress.close()
    take_averaged_weights(runner)
    if is_main_process():
        palette = [list(map(int, color)) for color in runner.train_dataloader.dataset.metainfo["palette"]]
        state = getattr(model, "module", model).state_dict()
        weights = {name: value.cpu().contiguous() for name, value in state.items()}
        save_torch(to, {"state_dict": weights, "meta": {"dataset_meta": {"classes": data.classes, "palette": palette}}})
    barrier()
