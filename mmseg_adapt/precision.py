"""Mixed precision on a CPU, and what a loss that is not finite means."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.dist import all_reduce
from mmengine.hooks import Hook
from mmengine.optim import AmpOptimWrapper, OptimWrapper
from mmengine.runner import Runner
from mmseg.registry import OPTIM_WRAPPERS

from pixel_adapt.runtime.precision import grad_scaler, has_diverged


@OPTIM_WRAPPERS.register_module()
class CpuAmpOptimWrapper(AmpOptimWrapper):
    """MMEngine's own loss scaling, clipping and saved state. Only its start-up and its autocast demand a GPU."""

    def __init__(self, loss_scale: Any = "dynamic", dtype: Any = None, **kwargs: Any) -> None:
        OptimWrapper.__init__(self, **kwargs)
        self._scale_update_param = loss_scale if isinstance(loss_scale, float) else None
        options = loss_scale if isinstance(loss_scale, dict) else {}
        self.loss_scaler = grad_scaler("cpu", **({"init_scale": loss_scale} if self._scale_update_param else options))
        self.cast_dtype = getattr(torch, dtype) if isinstance(dtype, str) else dtype or torch.float16

    @contextmanager
    def optim_context(self, model: torch.nn.Module) -> Iterator[None]:
        with OptimWrapper.optim_context(self, model), torch.autocast("cpu", self.cast_dtype):
            yield


class DivergenceHook(Hook):
    """Raises FloatingPointError on all ranks when training diverges, and undoes a step that only overflowed.

    The loss scaler skips such a step for the weights, but BatchNorm's running statistics would stay NaN for good.
    """

    priority = "HIGH"  # before the weights are averaged or saved

    def before_train(self, runner: Runner) -> None:
        self._non_finite_steps, self._has_scaler = 0, isinstance(runner.optim_wrapper, AmpOptimWrapper)
        norms = [one for one in runner.model.modules() if getattr(one, "running_mean", None) is not None]
        self._statistics = [one for norm in norms for one in (norm.running_mean, norm.running_var) if self._has_scaler]

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        self._before = torch.cat(self._statistics) if self._statistics else None

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        failed = (~outputs["loss"].isfinite()).float().reshape(1)
        all_reduce(failed)
        self._non_finite_steps = self._non_finite_steps + 1 if failed.item() else 0
        if has_diverged(self._non_finite_steps, self._has_scaler, self.is_last_train_iter(runner)):
            raise FloatingPointError
        if self._non_finite_steps and self._before is not None:
            sizes = [len(one) for one in self._statistics]
            for statistic, before in zip(self._statistics, self._before.split(sizes), strict=True):
                statistic.copy_(before)
