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
from mmseg_adapt.config_keys import KEYS
from mmseg_adapt.hooks import PreviewHook, ProgressHook, QuickResumeHook
from mmseg_adapt.models import test_dataset
from mmseg_adapt.pipelines import with_training_adapter
from mmseg_adapt.plan import Dataset
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.folder import resume_point
from pixel_adapt.experiments.runs.plan import TestSet
from pixel_adapt.experiments.runs.recipe import PLAIN
from pixel_adapt.io.digests import seed_for
from pixel_adapt.io.torch_files import save_torch
from pixel_adapt.runtime import console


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
    watched: TestSet[Dataset] | None,
    to: Path,
) -> None:
    """Train on `data` through the adapter, carrying on from the folder's last checkpoint, and save the weights `to`."""
    # MMEngine dumps the config into the folder under its file's name, which could be the user's own file.
    cfg = Config(copy.deepcopy(cfg.to_dict()), cfg_text=" ", filename="mmengine_config.py")
    checkpoint, done = find_resume_point(cfg, folder)
    console.say(f"Carrying on from iteration {done}" if done else f"{title} for {cfg.train_cfg.max_iters} iterations")
    cfg.work_dir, cfg.resume = str(folder), bool(done)
    cfg.load_from = str(checkpoint) if done else cfg.get("load_from")
    # Loggers and visualizers are kept by name, and a second training would write to the first one's folder.
    cfg.experiment_name = f"run_{secrets.token_hex(4)}"
    if cfg.get("visualizer"):
        cfg.visualizer.name = cfg.experiment_name
    # With `done` in the seed, a resumed run does not repeat its start.
    cfg.randomness = {**cfg.get("randomness", {}), "seed": seed_for(seed, done) % 2**31}
    recipe = checked_scenario(cfg).recipe if spec else PLAIN
    pipeline = with_training_adapter(cfg.train_pipeline, spec, device=cfg.adapt.device, clean_share=recipe.clean_share)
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
    if recipe.weight_averaging:
        start_averaging(runner, cfg.train_cfg.max_iters)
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
