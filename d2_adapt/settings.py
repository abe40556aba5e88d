"""Which settings are valid for the training tool."""

import torch
from detectron2.config import CfgNode

from d2_adapt.augmentation import is_bgr
from d2_adapt.conflicts import find_conflicts
from d2_adapt.mapper_registry import mapper_class
from d2_adapt.optimizer import CLIP_TYPES, OPTIMIZERS
from d2_adapt.scenario import checked_scenario
from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.experiments.runs.folder import flatten

CHOICES = {
    "ADAPT.OPTIMIZER": OPTIMIZERS,
    "INPUT.MASK_FORMAT": ("auto", "polygon", "bitmask"),
    "INPUT.RANDOM_FLIP": ("horizontal", "vertical", "none"),
    "SOLVER.CLIP_GRADIENTS.CLIP_TYPE": CLIP_TYPES,
}
# Detectron2's features that the tool does not have, and their values when they are off.
UNSUPPORTED = {
    "MODEL.LOAD_PROPOSALS": False,
    "DATASETS.PROPOSAL_FILES_TRAIN": [],
    "DATASETS.PROPOSAL_FILES_TEST": [],
}


def check_settings(cfg: CfgNode) -> None:
    """The checks that need no file but an adapter's."""
    checked_scenario(cfg)
    is_bgr(cfg.INPUT.FORMAT)
    mapper_class(cfg.ADAPT.TRAIN_MAPPER)
    mapper_class(cfg.ADAPT.TEST_MAPPER)
    if cfg.TEST.AUG.ENABLED and (cfg.MODEL.META_ARCHITECTURE != "GeneralizedRCNN" or cfg.MODEL.KEYPOINT_ON):
        raise InputError("Detectron2's TEST.AUG serves only a GeneralizedRCNN without keypoints. Switch it off.")
    # Before that, torchvision's NMS and RoIAlign take no bfloat16.
    if cfg.SOLVER.AMP.ENABLED and cfg.MODEL.DEVICE == "cpu" and torch.__version__ < "2.2":
        raise InputError("SOLVER.AMP.ENABLED on a CPU needs PyTorch 2.2 or later. Set it to False.")
    for key in ("MAX_ITER", "IMS_PER_BATCH", "CHECKPOINT_PERIOD"):
        if cfg.SOLVER[key] < 1:
            raise InputError(f"SOLVER.{key} must be 1 or more. For no fine-tuning, use ADAPT.SCENARIO baseline.")
    values = flatten(cfg)
    for key, names in CHOICES.items():
        if values[key] not in names:
            raise unknown_name(key, values[key], names)
    for key, off in UNSUPPORTED.items():
        if values[key] != off:
            raise InputError(f"This tool does not support {key}. Set it to {off}.")
    for key, winner, _ in find_conflicts(cfg):
        raise InputError(f"{key} has no effect while {winner} is {values[winner]!r}. Remove it, or change {winner}.")
