"""Settings that another setting leaves without effect."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from detectron2.config import CfgNode

from d2_adapt.config import default_config
from pixel_adapt.experiments.runs.folder import flatten
from pixel_adapt.experiments.runs.plan import SAMPLE_PREFIX


class Conflict(NamedTuple):
    key: str
    winner: str
    applies: Callable[[Any], bool]
    """From the winner's value, whether `key` has no effect."""


def _is_cosine(scheduler: str) -> bool:
    return scheduler == "WarmupCosineLR"


_LABELED_SETS = [f"ADAPT.{side}.{split}" for side in ("SOURCE", "TARGET") for split in ("TRAIN", "TEST")]
_LABELED_SETS += ["ADAPT.TARGET.FEW_SHOT"]
_CONFLICTS = (
    Conflict("DATASETS.TRAIN", "ADAPT.SOURCE.TRAIN.IMAGES", bool),
    Conflict("DATASETS.TEST", "ADAPT.SOURCE.TRAIN.IMAGES", bool),
    Conflict("DATASETS.TEST", "ADAPT.SOURCE.TEST.IMAGES", bool),
    Conflict("SOLVER.STEPS", "SOLVER.LR_SCHEDULER_NAME", _is_cosine),
    Conflict("SOLVER.GAMMA", "SOLVER.LR_SCHEDULER_NAME", _is_cosine),
    Conflict("ADAPT.CLEAN.STEPS", "SOLVER.LR_SCHEDULER_NAME", _is_cosine),
    Conflict("SOLVER.NESTEROV", "ADAPT.OPTIMIZER", lambda name: name == "ADAMW"),
    *(Conflict(f"{key}.MATCH", f"{key}.IMAGES", lambda images: not images) for key in ("ADAPT.SOURCE", *_LABELED_SETS)),
    *(Conflict(f"{key}.LABELS", f"{key}.IMAGES", lambda name: name.startswith(SAMPLE_PREFIX)) for key in _LABELED_SETS),
)


def find_conflicts(cfg: CfgNode) -> Iterator[Conflict]:
    """Those whose key is neither empty nor at its default."""
    values, defaults = flatten(cfg), flatten(default_config())
    for conflict in _CONFLICTS:
        if values[conflict.key] not in (defaults[conflict.key], []) and conflict.applies(values[conflict.winner]):
            yield conflict
