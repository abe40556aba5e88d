"""The one trainer behind the clean model and every scenario."""

import time
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.engine import DefaultTrainer, HookBase, TrainerBase, hooks
from detectron2.utils import comm
from detectron2.utils.env import seed_all_rng

from d2_adapt.augmentation import is_bgr
from d2_adapt.config import with_values
from d2_adapt.config_keys import KEYS
from d2_adapt.datasets.dataset import Dataset
from d2_adapt.evaluation.scoring import score_model
from d2_adapt.hooks import PreviewHook, ProgressHook
from d2_adapt.loader import TrainLoader
from d2_adapt.optimizer import build_optimizer, clip_gradients
from d2_adapt.processes import ddp_on_any_device
from d2_adapt.weights import Checkpointer
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.folder import resume_point, seed_from
from pixel_adapt.experiments.runs.plan import TestSet
from pixel_adapt.io.torch_files import read_torch
from pixel_adapt.runtime import console

# CPUs are slow in float16.
AUTOCAST_TYPES = {"cuda": torch.float16, "cpu": torch.bfloat16}


def find_resume_point(cfg: CfgNode) -> tuple[Path | None, int]:
    def read_iterations(checkpoint: Path) -> int:
        return read_torch(checkpoint).get("iteration", -1) + 1

    planned = DefaultTrainer.auto_scale_workers(cfg, comm.get_world_size()).SOLVER.MAX_ITER
    return resume_point(Path(cfg.OUTPUT_DIR), read_iterations, planned, KEYS.iterations)


def _gradient_scaler(device_type: str, enabled: bool) -> Any:
    if torch.__version__ >= "2.3":
        return torch.amp.GradScaler(device_type, enabled=enabled)
    return torch.cuda.amp.GradScaler(enabled=enabled and device_type == "cuda")


class AdaptTrainer(DefaultTrainer):
    """Trains from MODEL.WEIGHTS, or carries on from the last checkpoint in OUTPUT_DIR."""

    checkpointer: Checkpointer

    def __init__(self, cfg: CfgNode, title: str, seed: int, tests: Mapping[str, TestSet[Dataset]]) -> None:
        self._title, self._tests = title, tests
        checkpoint, done = find_resume_point(cfg)
        if checkpoint:
            console.say(f"Carrying on from iteration {done}")
        # As Detectron2 does. The loader takes its seeds in the constructor.
        seed_all_rng(seed_from(seed, done) + comm.get_rank())
        self._device_type, self._is_mixed = torch.device(cfg.MODEL.DEVICE).type, cfg.SOLVER.AMP.ENABLED
        self.scaler = _gradient_scaler(self._device_type, self._is_mixed)
        with ddp_on_any_device():
            super().__init__(with_values(cfg, {"SOLVER.AMP.ENABLED": False}))
        self.checkpointer.load(cfg.MODEL.WEIGHTS, checkpointables=[])
        if checkpoint:
            self.checkpointer.load(str(checkpoint))
            # For the present schedule, which may be longer than the one that the checkpoint was saved under.
            self.scheduler.last_epoch = done
            for group, rate in zip(self.optimizer.param_groups, self.scheduler.get_lr(), strict=True):
                group["lr"] = rate
        self.start_iter = done

    def train(self) -> None:
        try:
            # Not DefaultTrainer's, which also checks TEST.EXPECTED_RESULTS. The run does that.
            TrainerBase.train(self, self.start_iter, self.max_iter)
        except FloatingPointError as error:
            raise InputError(
                f"{self._title} diverged at iteration {self.iter}. Lower the learning rate: SOLVER.BASE_LR, or "
                "ADAPT.CLEAN.BASE_LR for the clean model."
            ) from error

    def run_step(self) -> None:
        """One step for every device and precision. Detectron2's own for mixed precision insists on CUDA."""
        loop, started = self._trainer, time.perf_counter()
        loop.iter, batch = self.iter, next(loop._data_loader_iter)
        data_time = time.perf_counter() - started
        with torch.autocast(self._device_type, AUTOCAST_TYPES[self._device_type]) if self._is_mixed else nullcontext():
            losses = self.model(batch)
        self.optimizer.zero_grad()
        self.scaler.scale(sum(losses.values())).backward()
        loop._write_metrics(losses, data_time)
        self.scaler.unscale_(self.optimizer)
        clip_gradients(self.cfg, self.model)
        self.scaler.step(self.optimizer)
        self.scaler.update()

    def state_dict(self) -> dict[str, Any]:
        """What training has accumulated besides the weights. Detectron2 0.6 saves none of it."""
        moments = self.optimizer.state_dict()["state"]
        return {"iteration": self.iter, "optimizer": moments, "scaler": self.scaler.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        # The groups stay this process's own, since they hold options that depend on the device and on torch.
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state.get("optimizer", {})})
        # The fused step takes the memory layout of each moment to be that of its weight, which depends on the device.
        for weight in (weight for group in self.optimizer.param_groups for weight in group["params"]):
            for name, value in (moments := self.optimizer.state.get(weight, {})).items():
                if getattr(value, "shape", None) == weight.shape:
                    moments[name] = torch.empty_like(weight).copy_(value)
        if state.get("scaler"):
            self.scaler.load_state_dict(state["scaler"])

    def build_hooks(self) -> list[HookBase | None]:
        cfg = self.cfg
        self.checkpointer = Checkpointer(self.model, cfg.OUTPUT_DIR, **self.checkpointer.checkpointables)
        # The stock evaluation hook also scores the end of a run, which the run record does.
        stock = [hook for hook in super().build_hooks() if not isinstance(hook, hooks.EvalHook)]
        periodic = hooks.CallbackHook(after_step=lambda _: self._score_periodically())
        if not comm.is_main_process():
            return [*stock, periodic]
        period = cfg.ADAPT.PREVIEW_PERIOD
        preview = PreviewHook(self.data_loader, Path(cfg.OUTPUT_DIR, "previews"), period, is_bgr(cfg.INPUT.FORMAT))
        *others, writer = stock
        return [ProgressHook(self._title), preview if period > 0 else None, *others, periodic, writer]

    def _score_periodically(self) -> None:
        done, period = self.iter + 1, self.cfg.TEST.EVAL_PERIOD
        if period <= 0 or done % period or done == self.max_iter:
            return
        for role, scores in score_model(self.cfg, self.model, self._tests, "the model").items():
            if scores:
                self.storage.put_scalar(f"{role}/{scores['main']}", value := scores[scores["main"]], False)
                console.say(f"Iteration {done}: {scores['metric']} {value:.1f} on {role} images")
        comm.synchronize()

    def build_model(self, cfg: CfgNode) -> torch.nn.Module:
        model = super().build_model(cfg)
        # CPU convolutions in bfloat16 gain their speed only in this layout.
        return model.to(memory_format=torch.channels_last) if self._is_mixed and self._device_type == "cpu" else model

    @classmethod
    def build_train_loader(cls, cfg: CfgNode) -> TrainLoader:
        return TrainLoader(cfg)

    @classmethod
    def build_optimizer(cls, cfg: CfgNode, model: torch.nn.Module) -> torch.optim.Optimizer:
        return build_optimizer(cfg, model)
