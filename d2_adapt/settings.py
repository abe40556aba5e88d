"""Which settings decide a run's result, and which are valid for the training tool."""

from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode

from d2_adapt.augmentation import is_bgr
from d2_adapt.mappers import mapper_class
from d2_adapt.scenario import checked_scenario
from d2_adapt.trainer import OPTIMIZERS, autocasts_on_cpu
from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.experiments.runs.folder import flatten
from pixel_adapt.experiments.runs.run import STARTING_WEIGHTS, TEST_DATA
from pixel_adapt.io.digests import file_digest

_NO_EFFECT = (
    "OUTPUT_DIR",
    "MODEL.DEVICE",
    "ADAPT.DEVICE",
    "DATALOADER.NUM_WORKERS",
    "SOLVER.CHECKPOINT_PERIOD",
    "TEST.EVAL_PERIOD",
    "ADAPT.PREVIEW_PERIOD",
)
# These choose files, adapters and the recipe, which count by their contents instead.
_PATHS = (
    "MODEL.WEIGHTS",
    "DATASETS.T",
    "ADAPT.SCENARIO",
    "ADAPT.RECIPE",
    "ADAPT.ADAPTER",
    "ADAPT.METHOD",
    "ADAPT.PRESET",
    "ADAPT.SETTINGS",
    "ADAPT.MINUTES",
    "ADAPT.DATA_ROOT",
    "ADAPT.SOURCE.",
    "ADAPT.TARGET.",
    "ADAPT.SAMPLE.",
)
_SCHEDULE = ("SOLVER.MAX_ITER", "SOLVER.STEPS")
_TESTING = ("TEST.", "INPUT.MIN_SIZE_TEST", "INPUT.MAX_SIZE_TEST", "MODEL.ROI_HEADS.SCORE_THRESH_TEST", TEST_DATA)


def deciding_settings(cfg: CfgNode, weights: Path | None) -> dict[str, Any]:
    settings = {key: value for key, value in flatten(cfg).items() if not key.startswith(_NO_EFFECT + _PATHS)}
    return settings | {STARTING_WEIGHTS: weights and file_digest(weights)}


def affects_testing_only(key: str) -> bool:
    return key.startswith(_TESTING)


def may_change_on_resume(key: str) -> bool:
    return key in _SCHEDULE or affects_testing_only(key)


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
