"""The optimizer and the gradient clipping that SOLVER and ADAPT.OPTIMIZER describe."""

import torch
from detectron2.config import CfgNode
from detectron2.solver.build import get_default_optimizer_params

OPTIMIZERS = ("SGD", "ADAMW")
CLIP_TYPES = ("value", "norm")


def build_optimizer(cfg: CfgNode, model: torch.nn.Module) -> torch.optim.Optimizer:
    solver = cfg.SOLVER
    groups = get_default_optimizer_params(
        model,
        base_lr=solver.BASE_LR,
        weight_decay_norm=solver.WEIGHT_DECAY_NORM,
        bias_lr_factor=solver.BIAS_LR_FACTOR,
        weight_decay_bias=solver.WEIGHT_DECAY_BIAS,
    )
    common = {"lr": solver.BASE_LR, "weight_decay": solver.WEIGHT_DECAY}
    if cfg.ADAPT.OPTIMIZER == "SGD":
        return torch.optim.SGD(groups, momentum=solver.MOMENTUM, nesterov=solver.NESTEROV, **common)
    quickest = {"fused" if torch.__version__ >= "2.4" else "foreach": True}
    return torch.optim.AdamW(groups, betas=(solver.MOMENTUM, 0.999), **common, **quickest)


def clip_gradients(cfg: CfgNode, model: torch.nn.Module) -> None:
    """Each tensor on its own, as Detectron2 does. Its own clipping fails on a layer that no loss reaches."""
    clip = cfg.SOLVER.CLIP_GRADIENTS
    if not clip.ENABLED:
        return
    weights = [weight for weight in model.parameters() if weight.grad is not None]
    if clip.CLIP_TYPE == "value":
        torch.nn.utils.clip_grad_value_(weights, clip.CLIP_VALUE)
    else:
        for weight in weights:
            torch.nn.utils.clip_grad_norm_(weight, clip.CLIP_VALUE, clip.NORM_TYPE)
