"""The optimizer and the gradient clipping that SOLVER and ADAPT.OPTIMIZER describe."""

import torch
from detectron2.config import CfgNode
from detectron2.solver.build import get_default_optimizer_params

from d2_adapt.distillation import thaw_first_layers
from d2_adapt.scenario import checked_scenario

OPTIMIZERS = ("SGD", "ADAMW")
CLIP_TYPES = ("value", "norm")
# Factors for the first layers. Their gradients are about five times the others', which only SGD's steps follow.
THAWED_RATES = {"SGD": 0.2, "ADAMW": 2}


def build_optimizer(cfg: CfgNode, model: torch.nn.Module) -> torch.optim.Optimizer:
    """Also thaws the model's first layers, if the recipe trains them."""
    solver, thaws = cfg.SOLVER, checked_scenario(cfg).recipe.train_first_layers
    thawed = set(thaw_first_layers(model, cfg.MODEL.BACKBONE.FREEZE_AT) if thaws else ())
    stock_groups = get_default_optimizer_params(
        model,
        base_lr=solver.BASE_LR,
        weight_decay_norm=solver.WEIGHT_DECAY_NORM,
        bias_lr_factor=solver.BIAS_LR_FACTOR,
        weight_decay_bias=solver.WEIGHT_DECAY_BIAS,
    )
    groups = [
        group | {"params": weights, "lr": factor * group["lr"]}
        for is_thawed, factor in ((False, 1), (True, THAWED_RATES[cfg.ADAPT.OPTIMIZER]))
        for group in stock_groups
        if (weights := [weight for weight in group["params"] if (weight in thawed) == is_thawed])
    ]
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
