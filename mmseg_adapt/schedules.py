"""Learning-rate schedules whose decay ends before the training does."""

import copy
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mmseg_adapt.config_keys import SCHEDULE_LENGTH
from mmseg_adapt.length import Length
from mmseg_adapt.pipelines import step_name
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.folder import flatten, has_results, stored_settings

_DURATIONS = ("T_max", "total_steps")


def first_length(cfg: Config, folder: Path) -> int:
    """The length that the config's schedule was first used for in this folder."""
    stored, length = (stored_settings(folder) or {}) if has_results(folder) else {}, Length.of(cfg)
    earlier = {key: value for key, value in stored.items() if key.startswith("param_scheduler")}
    if earlier != flatten({"param_scheduler": cfg.to_dict().get("param_scheduler")}):
        return length.value
    return min(stored.get(SCHEDULE_LENGTH) or stored.get(length.key) or length.value, length.value)


def stretched(schedule: Any, before: int, length: Length) -> Any:
    """A decay that lasted to the end of the length `before` now lasts to the end of `length`."""
    schedule = copy.deepcopy(schedule)
    for decay, end in _final_decays(schedule, length):
        if before <= end < length.value:
            decay["end"] = length.value
            decay.update({key: decay[key] + length.value - end for key in _DURATIONS if decay.get(key)})
    return schedule


def check_rate_lasts(schedule: Any, length: Length) -> None:
    for decay, end in _final_decays(schedule, length):
        floors = [decay.get(key) for key in ("eta_min", "eta_min_ratio", "end_factor")]
        has_ended = decay.get("end", length.value) == end < length.value
        if has_ended and not any(floors) and step_name(decay) != "OneCycleLR":
            raise InputError(
                f"param_scheduler lowers the learning rate to 0 at {length.unit} {end}, but {length.key} is "
                f"{length.value}. Set the scheduler's end to {length.value}."
            )


def _final_decays(schedule: Any, length: Length) -> Iterator[tuple[Any, int]]:
    """The decays that no other scheduler of the rate follows, each with the step at which it is lowest."""
    schedulers = schedule if isinstance(schedule, list | tuple) else [schedule] if schedule else []
    of_rate = [one for one in schedulers if "LR" in step_name(one) and one.get("by_epoch", True) == length.by_epoch]
    for one in filter(_is_decay, of_rate):
        ends = [one.get("begin", 0) + one[key] for key in _DURATIONS if one.get(key)]
        end = min([one.get("end", length.value), *ends])
        if not any(other.get("begin", 0) >= end for other in of_rate):
            yield one, end


def _is_decay(scheduler: Mapping[str, Any]) -> bool:
    if step_name(scheduler) == "LinearLR":
        return scheduler.get("end_factor", 1) < scheduler.get("start_factor", 1 / 3)
    return step_name(scheduler) in ("PolyLR", "PolyLRRatio", "CosineAnnealingLR", "OneCycleLR")
