"""Learning-rate schedules whose decay ends before the training does."""

import copy
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mmseg_adapt.config_keys import KEYS, SCHEDULE_LENGTH
from mmseg_adapt.pipelines import step_name
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.folder import flatten, has_results, stored_settings

_DURATIONS = ("T_max", "total_steps")


def first_length(cfg: Config, folder: Path) -> int:
    """The number of iterations that the config's schedule was first used for in this folder."""
    stored = (stored_settings(folder) or {}) if has_results(folder) else {}
    earlier = {key: value for key, value in stored.items() if key.startswith("param_scheduler")}
    if earlier != flatten({"param_scheduler": cfg.to_dict().get("param_scheduler")}):
        return cfg.train_cfg.max_iters
    return min(stored.get(SCHEDULE_LENGTH, stored[KEYS.iterations]), cfg.train_cfg.max_iters)


def stretched(schedule: Any, before: int, iterations: int) -> Any:
    """A decay that lasted to the end of `before` iterations now lasts to the end of `iterations`."""
    schedule = copy.deepcopy(schedule)
    for decay, end in _final_decays(schedule, iterations):
        if before <= end < iterations:
            decay["end"] = iterations
            decay.update({key: decay[key] + iterations - end for key in _DURATIONS if decay.get(key)})
    return schedule


def check_rate_lasts(schedule: Any, iterations: int) -> None:
    for decay, end in _final_decays(schedule, iterations):
        floors = [decay.get(key) for key in ("eta_min", "eta_min_ratio", "end_factor")]
        has_ended = decay.get("end", iterations) == end < iterations
        if has_ended and not any(floors) and step_name(decay) != "OneCycleLR":
            raise InputError(
                f"param_scheduler lowers the learning rate to 0 at iteration {end}, but {KEYS.iterations} is "
                f"{iterations}. Set the scheduler's end to {iterations}."
            )


def _final_decays(schedule: Any, iterations: int) -> Iterator[tuple[Any, int]]:
    """The decays that no other scheduler of the rate follows, each with the iteration at which it is lowest."""
    schedulers = schedule if isinstance(schedule, list | tuple) else [schedule] if schedule else []
    of_rate = [one for one in schedulers if "LR" in step_name(one) and not one.get("by_epoch", True)]
    for one in filter(_is_decay, of_rate):
        ends = [one.get("begin", 0) + one[key] for key in _DURATIONS if one.get(key)]
        end = min([one.get("end", iterations), *ends])
        if not any(other.get("begin", 0) >= end for other in of_rate):
            yield one, end


def _is_decay(scheduler: Mapping[str, Any]) -> bool:
    if step_name(scheduler) == "LinearLR":
        return scheduler.get("end_factor", 1) < scheduler.get("start_factor", 1 / 3)
    return step_name(scheduler) in ("PolyLR", "PolyLRRatio", "CosineAnnealingLR", "OneCycleLR")
