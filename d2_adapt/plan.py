"""From a config to its data and its adapter."""

from dataclasses import replace
from pathlib import Path

from detectron2.config import CfgNode, get_cfg

from d2_adapt.class_order import in_models_order
from d2_adapt.config import FROM_THE_DATA, default_config, with_values
from d2_adapt.conflicts import find_conflicts
from d2_adapt.datasets.dataset import Dataset
from d2_adapt.datasets.from_config import image_paths, is_registered, labeled_dataset
from d2_adapt.datasets.keypoints import check_keypoints
from d2_adapt.datasets.registered import registered_dataset
from d2_adapt.mappers import FROM_TARGET
from d2_adapt.scenario import checked_scenario
from d2_adapt.tasks import head_section
from d2_adapt.unlabeled_source import unlabeled_dataset
from d2_adapt.unused_labels import say_unused_in_scoring, say_unused_in_training
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.fit_once import fit_once
from pixel_adapt.experiments.runs.folder import flatten
from pixel_adapt.experiments.runs.plan import SAMPLE_PREFIX, Plan, few_shot_repeats, target_footage, test_sets
from pixel_adapt.io.settings import parse_assignments
from pixel_adapt.runtime import console


def prepare(cfg: CfgNode) -> CfgNode:
    """Register the datasets that a config names and fit its adapter, for your own trainer.

    The fit is cached. ADAPT.RECIPE, ADAPT.KEEP_CLEAN, ADAPT.CLEAN and ADAPT.OPTIMIZER belong to our trainer, and have
    no effect on yours.

    Args:
        cfg: A config with an ADAPT section, from `add_adapt_config`. It is not changed.

    Returns:
        A copy with DATASETS.TRAIN, DATASETS.TEST, MODEL.ROI_HEADS.NUM_CLASSES, INPUT.MASK_FORMAT and, after a fit,
        ADAPT.ADAPTER filled in. A warning names each value of yours that this replaces.

    Raises:
        InputError: If a setting, an image or a label is missing or wrong.

    Example:
        >>> from d2_adapt import add_adapt_config
        >>> cfg = get_cfg()
        >>> add_adapt_config(cfg)
        >>> cfg.ADAPT.SOURCE.TRAIN.IMAGES, cfg.ADAPT.SAMPLE.TRAIN = "sample:train", 2
        >>> cfg.ADAPT.ADAPTER = "camera:F"
        >>> cfg = prepare(cfg)
        >>> cfg.MODEL.ROI_HEADS.NUM_CLASSES, cfg.INPUT.MASK_FORMAT
        (8, 'bitmask')
    """
    plan = make_plan(cfg)
    # A stock config cannot tell the user's settings from those of its bases, so none is refused.
    given, stock = flatten(cfg), flatten(get_cfg())
    unused = [conflict.key for conflict in find_conflicts(cfg) if conflict.key.startswith("DATASETS.")]
    cfg = with_datasets(cfg, plan)
    for key in dict.fromkeys([*unused, *FROM_THE_DATA]):
        if given[key] not in (stock[key], flatten(cfg)[key], FROM_THE_DATA.get(key)):
            console.warn(f"{key} is {given[key]}, and is replaced to fit the data that the config names.")
    return with_adapter(cfg, fit_adapter(cfg, plan)) if plan.unlabeled else cfg


def make_plan(cfg: CfgNode) -> Plan[Dataset]:
    """Read and check all data that the config names."""
    scenario = checked_scenario(cfg)
    target, footage = cfg.ADAPT.TARGET, []
    if scenario.reads_footage and not target.IMAGES.startswith(SAMPLE_PREFIX):
        keys = "ADAPT.TARGET.IMAGES", "ADAPT.TARGET.MATCH"
        footage = target_footage(cfg.ADAPT.DATA_ROOT, target.IMAGES, target.MATCH, *keys)
    elif scenario.reads_footage or scenario.needs_fit:
        footage = [image_paths(cfg, "ADAPT.TARGET" if scenario.has_target_images else "ADAPT.SOURCE.SPARE")]
    is_labeled = scenario.recipe.fine_tuning or cfg.ADAPT.CLEAN.MAX_ITER > 0
    if cfg.ADAPT.SOURCE.IMAGES and is_labeled:
        raise InputError(
            "ADAPT.SOURCE.IMAGES has no labels, so it serves only ADAPT.RECIPE calibrate with a trained MODEL.WEIGHTS. "
            "To train, set ADAPT.SOURCE.TRAIN."
        )
    unlabeled_key = "" if is_labeled else _unlabeled_source(cfg)
    source = None if unlabeled_key else in_models_order(cfg, _training_set(cfg))
    train = labeled_dataset(cfg, "ADAPT.TARGET.TRAIN") if scenario.name == "oracle" else None
    few = labeled_dataset(cfg, "ADAPT.TARGET.FEW_SHOT") if scenario.name == "adapted" else None
    real, clean = labeled_dataset(cfg, "ADAPT.TARGET.TEST"), labeled_dataset(cfg, "ADAPT.SOURCE.TEST")
    # A base config's DATASETS.TEST does not go with a training set that ADAPT names.
    if not clean and not cfg.ADAPT.SOURCE.TRAIN.IMAGES:
        clean = registered_dataset(cfg.DATASETS.TEST, cfg)
    for dataset in filter(None, (source, train, few)):
        say_unused_in_training(cfg, dataset)
    source = source or unlabeled_dataset(cfg, unlabeled_key, list(filter(None, (clean, real))))
    train, few, real, clean = (one and one.with_classes(source.classes) for one in (train, few, real, clean))
    for dataset in filter(None, (source, train, few, real, clean)) if cfg.MODEL.KEYPOINT_ON else ():
        check_keypoints(cfg, dataset)
    for dataset in filter(None, (train, few, real, clean)):
        if dataset.stuff != source.stuff:
            raise InputError(f"{dataset.location} must list the stuff_classes of {source.location}, in the same order.")
    for dataset in filter(None, (real, clean)):
        say_unused_in_scoring(cfg, dataset)
    return Plan(source, train or source, test_sets(real, clean, scenario.distortion), footage, scenario.needs_fit, few)


def _training_set(cfg: CfgNode) -> Dataset:
    if source := labeled_dataset(cfg, "ADAPT.SOURCE.TRAIN") or registered_dataset(cfg.DATASETS.TRAIN, cfg):
        return source
    raise InputError("There is no training set. Set ADAPT.SOURCE.TRAIN.IMAGES and ADAPT.SOURCE.TRAIN.LABELS.")


def _unlabeled_source(cfg: CfgNode) -> str:
    """The section whose images calibration uses. A registered dataset names its images only through its labels."""
    source = cfg.ADAPT.SOURCE
    if not (source.IMAGES or source.TRAIN.IMAGES or cfg.DATASETS.TRAIN):
        raise InputError("Calibration needs clean images. Set ADAPT.SOURCE.IMAGES to a folder of them.")
    is_folder = source.TRAIN.IMAGES and not is_registered(source.TRAIN)
    return "ADAPT.SOURCE" if source.IMAGES else "ADAPT.SOURCE.TRAIN" if is_folder else ""


def data_settings(cfg: CfgNode, plan: Plan[Dataset]) -> dict[str, object]:
    """The class count and the mask format that the training data needs."""
    objects = (item for one in (plan.source, plan.train, plan.few_shot) if one for item in one.objects)
    has_bitmasks = any(isinstance(item.get("segmentation"), dict) for item in objects)
    mask_format = "bitmask" if has_bitmasks or cfg.INPUT.MASK_FORMAT == "bitmask" else "polygon"
    counts = {f"{section}.NUM_CLASSES": len(plan.source.classes) for section in ("MODEL.ROI_HEADS", head_section(cfg))}
    if stuff := plan.source.stuff:
        counts |= {"MODEL.SEM_SEG_HEAD.NUM_CLASSES": len(stuff)}
        counts |= {"MODEL.SEM_SEG_HEAD.IGNORE_VALUE": plan.source.metadata["ignore_label"]}
    return {**counts, "INPUT.MASK_FORMAT": mask_format}


def check_data_settings(cfg: CfgNode, plan: Plan[Dataset]) -> None:
    given = flatten(cfg)
    for key, needed in data_settings(cfg, plan).items():
        if given[key] not in (needed, flatten(default_config())[key]):
            raise InputError(
                f"{key} is {given[key]}, but the labels of {plan.train.location} need {needed}. Set that, or remove it."
            )


def with_datasets(cfg: CfgNode, plan: Plan[Dataset]) -> CfgNode:
    """The config with dataset names, class count and mask format filled in."""
    names = {
        "DATASETS.TRAIN": (_with_few_shot(plan).register(),),
        "DATASETS.TEST": tuple(test.dataset.register() for test in plan.tests.values())[:1],
    }
    return with_values(cfg, names | data_settings(cfg, plan))


def _with_few_shot(plan: Plan[Dataset]) -> Dataset:
    if not plan.few_shot:
        return plan.train
    few = [record | {FROM_TARGET: True} for record in plan.few_shot.records]
    return replace(plan.train, records=plan.train.records + few * few_shot_repeats(len(plan.train.records), len(few)))


def fit_adapter(cfg: CfgNode, plan: Plan[Dataset]) -> Path:
    """The adapter file for the plan's unlabelled images, fitted now unless the cache has it."""
    adapt = cfg.ADAPT
    mask = Path(adapt.DATA_ROOT).expanduser() / Path(adapt.TARGET.MASK).expanduser() if adapt.TARGET.MASK else None
    method = adapt.PRESET, parse_assignments(adapt.SETTINGS), adapt.MINUTES
    return fit_once(checked_scenario(cfg), plan.source.paths, plan.unlabeled, max(cfg.SEED, 0), *method, mask=mask)


def with_adapter(cfg: CfgNode, spec: str | Path) -> CfgNode:
    """The config with this adapter in place of the images to fit on."""
    return with_values(cfg, {"ADAPT.ADAPTER": str(spec), "ADAPT.TARGET.IMAGES": ""})
