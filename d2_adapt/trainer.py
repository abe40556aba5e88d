"""The one trainer behind the clean model and every scenario."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.engine import DefaultTrainer, HookBase, hooks
from detectron2.solver.build import get_default_optimizer_params, maybe_add_gradient_clipping
from detectron2.utils import comm
from detectron2.utils.env import seed_all_rng

from d2_adapt.augmentation import is_bgr
from d2_adapt.config import with_values
from d2_adapt.config_keys import KEYS
from d2_adapt.datasets.dataset import Dataset
from d2_adapt.distillation import Distillation, thaw_first_layers
from d2_adapt.evaluation.scoring import score_model
from d2_adapt.hooks import PreviewHook, ProgressHook
from d2_adapt.loader import TrainLoader
from d2_adapt.processes import ddp_on_any_device
from d2_adapt.scenario import checked_scenario
from d2_adapt.weights import Checkpointer
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.folder import resume_point
from pixel_adapt.experiments.runs.plan import TestSet
from pixel_adapt.io.digests import seed_for
from pixel_adapt.runtime import console

OPTIMIZERS = ("SGD", "ADAMW")
# Factors for the first layers. Their gradients are about five times the others', which only SGD's steps follow.
THAWED_RATES = {"SGD": 0.2, "ADAMW": 2}


def autocasts_on_cpu(cfg: CfgNode) -> bool:
    """Whether the trainer does the mixed precision itself, since Detectron2's own insists on CUDA."""
    return cfg.SOLVER.AMP.ENABLED and cfg.MODEL.DEVICE == "cpu"


def find_resume_point(cfg: CfgNode) -> tuple[Path | None, int]:
    def read_iterations(checkpoint: Path) -> int:
        return torch.load(checkpoint, "cpu", weights_only=True).get("iteration", -1) + 1

    planned = DefaultTrainer.auto_scale_workers(cfg, comm.get_world_size()).SOLVER.MAX_ITER
    return resume_point(Path(cfg.OUTPUT_DIR), read_iterations, planned, KEYS.iterations)


class AdaptTrainer(DefaultTrainer):
    """Trains from MODEL.WEIGHTS, or carries on from the last checkpoint in OUTPUT_DIR."""

    checkpointer: Checkpointer

    def __init__(self, cfg: CfgNode, title: str, seed: int, tests: Mapping[str, TestSet[Dataset]]) -> None:
        self._title, self._tests = title, tests
        checkpoint, done = find_resume_point(cfg)
        if checkpoint:
            console.say(f"Carrying on from iteration {done}")
        # The loader takes its seeds in the constructor. With `done` in them, a resumed run does not repeat its start.
        seed_all_rng(seed_for(seed, done, comm.get_rank()) % 2**31)
        self._in_bfloat16 = autocasts_on_cpu(cfg)
        with ddp_on_any_device():
            super().__init__(with_values(cfg, {"SOLVER.AMP.ENABLED": False}) if self._in_bfloat16 else cfg)
        self.checkpointer.load(cfg.MODEL.WEIGHTS, checkpointables=[])
        if checked_scenario(cfg).recipe.distillation:
            Distillation(self.checkpointer.model)
        if checkpoint:
            self.checkpointer.load(str(checkpoint))
        self.start_iter = done

    def train(self) -> None:
        try:
            super().train()
        except FloatingPointError as error:
            raise InputError(
                f"{self._title} diverged at iteration {self.iter}. Lower the learning rate: SOLVER.BASE_LR, or "
                "ADAPT.CLEAN.BASE_LR for the clean model."
            ) from error

    def run_step(self) -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=self._in_bfloat16):
            super().run_step()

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
                self.storage.put_scalar(f"{role}/AP", scores["AP"], smoothing_hint=False)
                console.say(f"Iteration {done}: {scores['metric']} {scores['AP']:.1f} on {role} images")
        comm.synchronize()

    @classmethod
    def build_train_loader(cls, cfg: CfgNode) -> TrainLoader:
        return TrainLoader(cfg)

    @classmethod
    def build_optimizer(cls, cfg: CfgNode, model: torch.nn.Module) -> Any:
        if cfg.ADAPT.OPTIMIZER == "SGD":
            optimizer = super().build_optimizer(cfg, model)
        else:
            groups = get_default_optimizer_params(model, weight_decay_norm=cfg.SOLVER.WEIGHT_DECAY_NORM)
            adamw = maybe_add_gradient_clipping(cfg, torch.optim.AdamW)
            quickest = {"fused" if torch.__version__ >= "2.4" else "foreach": True}
            optimizer = adamw(groups, cfg.SOLVER.BASE_LR, weight_decay=cfg.SOLVER.WEIGHT_DECAY, **quickest)
        recipe = checked_scenario(cfg).recipe
        if recipe.train_first_layers and (thawed := thaw_first_layers(model, cfg.MODEL.BACKBONE.FREEZE_AT)):
            optimizer.add_param_group({"params": thawed, "lr": THAWED_RATES[cfg.ADAPT.OPTIMIZER] * cfg.SOLVER.BASE_LR})
        return optimizer
