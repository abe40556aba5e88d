"""The scenario that a config describes."""

from detectron2.config import CfgNode

from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.scenario import Scenario


def checked_scenario(cfg: CfgNode) -> Scenario:
    adapt, target = cfg.ADAPT, cfg.ADAPT.TARGET
    scenario = Scenario(
        name=adapt.SCENARIO,
        adapter=adapt.ADAPTER,
        method=adapt.METHOD,
        distortion=target.DISTORTION,
        has_spare_source=bool(adapt.SOURCE.SPARE.IMAGES),
        has_target_images=bool(target.IMAGES),
        has_target_train=bool(target.TRAIN.IMAGES),
        has_target_test=bool(target.TEST.IMAGES),
        spell=str.upper,
        recipe_name=adapt.RECIPE,
        keeps_clean=adapt.KEEP_CLEAN,
    )
    scenario.check()
    return scenario


def training_spec(cfg: CfgNode) -> str:
    """The SPEC of the adapter that training images go through."""
    if spec := checked_scenario(cfg).training_spec:
        return spec
    raise InputError("The adapter is not fitted yet. Call `cfg = d2_adapt.prepare(cfg)` before building a mapper.")
