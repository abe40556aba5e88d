"""Hooks for previews, progress, memory layout and resuming."""

from contextlib import ExitStack
from itertools import chain, product, repeat
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import EpochBasedTrainLoop, Runner
from mmseg.registry import HOOKS

from pixel_adapt.io.class_masks import IGNORE
from pixel_adapt.io.digests import digest
from pixel_adapt.io.pictures import save_preview
from pixel_adapt.runtime import console


class ChannelsLastHook(Hook):
    """CPU convolutions and norms are much faster in this layout. Set earlier, it would change the random weights."""

    def before_train(self, runner: Runner) -> None:
        runner.model.to(memory_format=torch.channels_last)


@HOOKS.register_module()
class PreviewHook(Hook):
    """Save the first images of the batch that the network is fed, with their labels, in ``work_dir/previews``.

    Args:
        interval: Iterations between previews. 0 saves none.
        count: How many images of the batch are saved.

    Example:
        >>> custom_hooks = [dict(type="PreviewHook", interval=500)]
        >>> HOOKS.build(custom_hooks[0]).interval
        500
    """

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
    """Show training progress and validation scores, inside a pixel-adapt command. Elsewhere it prints nothing.

    Args:
        title: The text beside the progress bar.

    Example:
        >>> import contextlib, sys
        >>> from types import SimpleNamespace
        >>> hook = HOOKS.build(dict(type="ProgressHook", title="Training"))
        >>> console.set_visible(True)
        >>> with contextlib.redirect_stderr(sys.stdout):
        ...     hook.after_val_epoch(SimpleNamespace(iter=500), {"mIoU": 81.23})
        Iteration 500: mIoU 81.2
        >>> console.set_visible(False)
    """

    def __init__(self, title: str) -> None:
        self._title, self._bar = title, ExitStack()

    def before_train(self, runner: Runner) -> None:
        self._advance = self._bar.enter_context(console.progress(self._title, runner.max_iters, runner.iter))

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        self._advance(f"loss {float(outputs['loss'].detach()):.2f}")

    def after_val_epoch(self, runner: Runner, metrics: Any = None) -> None:
        shown = {name: value for name, value in metrics.items() if name == "mIoU" or "mIoU" not in metrics}
        figures = [f"{name} {value:.1f}" for name, value in shown.items() if isinstance(value, Real)]
        console.say(f"Iteration {runner.iter}: {', '.join(figures)}")

    def close(self) -> None:
        """For the caller, since MMEngine calls no hook after a crash."""
        self._bar.close()


@HOOKS.register_module()
class QuickResumeHook(Hook):
    """Resume on the config's present schedule, and without loading and adapting every earlier batch again.

    The weights, the optimizer's moments, the loss scaler and averaged weights come from the checkpoint. If
    ``param_scheduler`` or ``max_iters`` has changed, the learning rate is the one that the new schedule has at that
    iteration. Give the resumed run another seed, or it sees its first batches again. An epoch that was
    under way starts again. ``train-seg`` adds this hook by itself.

    Example:
        >>> custom_hooks = [dict(type="QuickResumeHook")]
        >>> "after_load_checkpoint" in HOOKS.build(custom_hooks[0]).get_triggered_stages()
        True
    """

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        checkpoint["meta"]["schedule"] = _schedule_digest(runner)

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        if not runner._resume:
            return
        meta, epoch_length = checkpoint["meta"], len(runner.train_dataloader) if _by_epoch(runner) else 0
        meta.pop("seed", None)
        if epoch_length:
            meta["epoch"] = meta["iter"] // epoch_length
            meta["iter"] = meta["epoch"] * epoch_length
        # Only a scheduler that follows validation scores has a state that stepping cannot rebuild.
        follows_scores = any(map(_follows_scores, runner.param_schedulers or []))
        if follows_scores and meta.get("schedule") == _schedule_digest(runner):
            return
        checkpoint.pop("param_schedulers", None)
        for done, scheduler in product(range(1, meta["iter"] + 1), runner.param_schedulers or []):
            if not scheduler.by_epoch or (epoch_length and done % epoch_length == 0 and not _follows_scores(scheduler)):
                scheduler.step()
        if "optimizer" in checkpoint:
            checkpoint["optimizer"] |= {k: v for k, v in runner.optim_wrapper.state_dict().items() if "param" in k}
        else:
            console.warn("The checkpoint has no optimizer state, as save_optimizer was off. The optimizer starts anew.")

    def before_train(self, runner: Runner) -> None:
        if not _by_epoch(runner):
            loop = runner.train_loop
            loop.dataloader_iterator = chain(repeat(None, runner.iter), loop.dataloader_iterator)


def _by_epoch(runner: Runner) -> bool:
    return isinstance(runner.train_loop, EpochBasedTrainLoop)


def _follows_scores(scheduler: Any) -> bool:
    return getattr(scheduler, "need_val_args", False)


def _schedule_digest(runner: Runner) -> str:
    return digest(repr([runner.cfg.get("param_scheduler"), runner.max_iters]))
