"""Hooks for adapting on the device, previews, progress and resuming."""

from contextlib import ExitStack
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from pixel_adapt.io.class_masks import IGNORE
from pixel_adapt.io.pictures import save_preview
from pixel_adapt.runtime import console


@HOOKS.register_module()
class PreviewHook(Hook):
    """Saves the first images of the very batch that the network is fed, with their labels, in `previews/`."""

    def __init__(self, interval: int = 1000, count: int = 4) -> None:
        self.interval, self.count = interval, count

    @master_only
    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        if self.interval <= 0 or runner.iter % self.interval:
            return
        for index, (image, sample) in enumerate(
            zip(data_batch["inputs"][: self.count], data_batch["data_samples"], strict=False)
        ):
            labels = sample.gt_sem_seg.data[0].cpu().numpy()
            pixels = image.cpu().numpy()[::-1].transpose(1, 2, 0).clip(0, 255).astype(np.uint8, order="C")
            save_preview(Path(runner.work_dir, "previews"), runner.iter, index, pixels, labels * (labels != IGNORE))


@HOOKS.register_module()
class ProgressHook(Hook):
    def __init__(self, title: str) -> None:
        self._title, self._bar = title, ExitStack()

    def before_train(self, runner: Runner) -> None:
        self._advance = self._bar.enter_context(console.progress(self._title, runner.max_iters, runner.iter))

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        loss = float(outputs["loss"].detach())
        if not np.isfinite(loss):
            raise FloatingPointError
        self._advance(f"loss {loss:.2f}")

    def after_val_epoch(self, runner: Runner, metrics: Any = None) -> None:
        console.say(f"Iteration {runner.iter}: mIoU {metrics['mIoU']:.1f}")

    def close(self) -> None:
        """For the caller, since MMEngine calls no hook after a crash."""
        self._bar.close()


@HOOKS.register_module()
class QuickResumeHook(Hook):
    """Resumes on today's schedule, and without loading, adapting and discarding every earlier batch.

    The run's seed must differ from the checkpoint's, or training would see its first batches again.
    """

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        checkpoint["meta"].pop("seed", None)
        # A stored schedule ends at the earlier max_iters, often at a learning rate of 0 that would then stay.
        checkpoint.pop("param_schedulers", None)
        for scheduler in (runner.param_schedulers or []) * checkpoint["meta"]["iter"]:
            if not scheduler.by_epoch:
                scheduler.step()
        if "optimizer" in checkpoint:
            checkpoint["optimizer"] |= {k: v for k, v in runner.optim_wrapper.state_dict().items() if "param" in k}

    def before_train(self, runner: Runner) -> None:
        loop = runner.train_loop
        loop.dataloader_iterator = chain(repeat(None, runner.iter), loop.dataloader_iterator)
