"""What each scenario needs from the config, and what it trains through."""

from detectron2.config import CfgNode

import pixel_adapt
from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.methods import method_entry
from pixel_adapt.runs.record import SCENARIOS


def check_scenario(cfg: CfgNode) -> None:
    """Raise for settings that are missing or contradict each other, without reading a dataset."""
    adapt, target = cfg.ADAPT, cfg.ADAPT.TARGET
    _check_name(adapt.SCENARIO)
    method_entry(adapt.METHOD)
    for key, spec in (("ADAPT.ADAPTER", adapt.ADAPTER), ("ADAPT.TARGET.DISTORTION", target.DISTORTION)):
        try:
            pixel_adapt.load(spec or "identity")
        except InputError as error:
            raise InputError(f"{key}: {error}") from error
    if target.DISTORTION and (target.TRAIN.IMAGES or target.TEST.IMAGES):
        raise InputError(
            "The target is both simulated (ADAPT.TARGET.DISTORTION) and real (ADAPT.TARGET.TRAIN or .TEST). "
            'For a real camera, set ADAPT.TARGET.DISTORTION to "".'
        )
    if adapt.SCENARIO == "oracle" and not (target.DISTORTION or target.TRAIN.IMAGES):
        raise InputError(
            "The oracle of a real camera trains on labelled target images, and there are none. Set "
            "ADAPT.TARGET.TRAIN.IMAGES and .LABELS, or use ADAPT.SCENARIO adapted, which needs no target labels."
        )
    if adapt.SCENARIO == "adapted" and adapt.ADAPTER and target.IMAGES:
        raise InputError('Both ADAPT.ADAPTER and ADAPT.TARGET.IMAGES are set. Set the one that you do not mean to "".')
    can_simulate = target.DISTORTION and adapt.SOURCE.SPARE.IMAGES
    if adapt.SCENARIO == "adapted" and not (adapt.ADAPTER or target.IMAGES or can_simulate):
        raise InputError(
            "The adapted scenario needs the target's look. Set ADAPT.TARGET.IMAGES to a folder of its unlabelled "
            "images, or ADAPT.ADAPTER to a file from `pixel-adapt fit`."
        )


def training_spec(cfg: CfgNode) -> str:
    """The SPEC of the adapter that training images go through."""
    adapt = cfg.ADAPT
    _check_name(adapt.SCENARIO)
    if adapt.SCENARIO == "baseline":
        return "identity"
    check_scenario(cfg)
    if adapt.SCENARIO == "oracle":
        return adapt.TARGET.DISTORTION or "identity"
    if not adapt.ADAPTER:
        raise InputError("The adapter is not fitted yet. Call `cfg = d2_adapt.prepare(cfg)` before building a mapper.")
    return adapt.ADAPTER


def _check_name(scenario: str) -> None:
    if scenario not in SCENARIOS:
        raise unknown_name("ADAPT.SCENARIO", scenario, SCENARIOS)
