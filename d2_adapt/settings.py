"""Which settings are valid for the training tool."""

import torch
from detectron2.config import CfgNode

from d2_adapt.augmentation import is_bgr
from d2_adapt.mappers import mapper_class
from d2_adapt.scenario import checked_scenario
from d2_adapt.trainer import OPTIMIZERS, autocasts_on_cpu
from pixel_adapt.errors import InputError, unknown_name


def check_settings(cfg: CfgNode) -> None:
    """The checks that need no file but an adapter's."""
    checked_scenario(cfg)
    is_bgr(cfg.INPUT.FORMAT)
    mapper_class(cfg.ADAPT.TRAIN_MAPPER)
    mapper_class(cfg.ADAPT.TEST_MAPPER)
    if cfg.ADAPT.OPTIMIZER not in OPTIMIZERS:
        raise unknown_name("ADAPT.OPTIMIZER", cfg.ADAPT.OPTIMIZER, OPTIMIZERS)
    if not cfg.MODEL.MASK_ON:
        raise InputError("This tool trains and scores instance masks. Set MODEL.MASK_ON True.")
    # Before that, torchvision's NMS and RoIAlign take no bfloat16.
    if autocasts_on_cpu(cfg) and torch.__version__ < "2.2":
        raise InputError("SOLVER.AMP.ENABLED on a CPU needs PyTorch 2.2 or later. Set it to False.")
    for key in ("MAX_ITER", "IMS_PER_BATCH", "CHECKPOINT_PERIOD"):
        if cfg.SOLVER[key] < 1:
            raise InputError(f"SOLVER.{key} must be 1 or more. For no fine-tuning, use ADAPT.SCENARIO baseline.")
