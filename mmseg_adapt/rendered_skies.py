"""Rendered skies get the target's lens and hours, unless the config states them."""

from typing import Any

import numpy as np
from mmengine.config import Config

from mmseg_adapt.config_history import lookup
from mmseg_adapt.data_settings import TEST, TRAIN, VAL
from mmseg_adapt.plan import find_target_footage
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.skies.survey import Survey
from pixel_adapt.io.image_sets import ImageFiles
from pixel_adapt.runtime import console

NIGHT_SHARE = 0.5
_DATASET_KEYS = ("adapt.source.train", "adapt.source.test", TRAIN, VAL, TEST)


def match_skies_to_target(cfg: Config, region: np.ndarray | None) -> Survey | None:
    """Fill in `view` and `night`, in every scenario, so that all train on the same skies. Returns what it saw."""
    datasets = [one for key in _DATASET_KEYS if _is_rendered(one := lookup(cfg, key))]
    if not (datasets and cfg.adapt.target.images):
        return None
    try:
        footage = [path for paths in find_target_footage(cfg) for path in paths]
    except InputError:  # a scenario that needs the footage reports this
        return None
    survey = Survey.of(ImageFiles(footage), region)
    if survey.has_night and datasets[0].get("night") == 0:
        console.warn("The target has frames at night, but night=0 renders only days. Remove that setting.")
    # The dataset's own defaults are a day through a usual lens.
    found = ({"view": "all-sky"} if survey.is_fisheye else {}) | ({"night": NIGHT_SHARE} if survey.has_night else {})
    if chosen := [f"{name}={value!r}" for name, value in found.items() if name not in datasets[0]]:
        console.say(f"To match the target's frames, skies are rendered with {' and '.join(chosen)}.")
    for dataset in datasets:
        dataset.update(found | dataset)
    return survey


def _is_rendered(settings: Any) -> bool:
    return isinstance(settings, dict) and settings.get("type") == "SyntheticSkyDataset"
