"""From a config to its data and its adapter."""

from pathlib import Path

from detectron2.config import CfgNode

from d2_adapt.config import with_values
from d2_adapt.datasets.dataset import Dataset
from d2_adapt.datasets.from_config import image_paths, labeled_dataset, registered_dataset
from d2_adapt.scenario import checked_scenario
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.fit_once import fit_once
from pixel_adapt.experiments.runs.plan import Plan, test_sets
from pixel_adapt.io.settings import parse_assignments


def prepare(cfg: CfgNode) -> CfgNode:
    """For your own trainer: a copy of `cfg` with its datasets registered and its adapter fitted."""
    plan = make_plan(cfg)
    cfg = with_datasets(cfg, plan)
    return with_adapter(cfg, fit_adapter(cfg, plan)) if plan.unlabeled else cfg


def make_plan(cfg: CfgNode) -> Plan[Dataset]:
    """Read and check all data that the config names."""
    scenario = checked_scenario(cfg)
    unlabeled_key = "ADAPT.TARGET" if scenario.has_target_images else "ADAPT.SOURCE.SPARE"
    unlabeled = image_paths(cfg, unlabeled_key) if scenario.needs_fit else []
    source = labeled_dataset(cfg, "ADAPT.SOURCE.TRAIN") or registered_dataset(cfg.DATASETS.TRAIN)
    if source is None:
        raise InputError("There is no training set. Set ADAPT.SOURCE.TRAIN.IMAGES and ADAPT.SOURCE.TRAIN.LABELS.")
    train = labeled_dataset(cfg, "ADAPT.TARGET.TRAIN") if scenario.name == "oracle" else None
    clean = labeled_dataset(cfg, "ADAPT.SOURCE.TEST")
    # A base config's DATASETS.TEST does not go with a training set that ADAPT names.
    if not clean and not cfg.ADAPT.SOURCE.TRAIN.IMAGES:
        clean = registered_dataset(cfg.DATASETS.TEST)
    train, real, clean = (
        dataset and dataset.with_classes(source.classes)
        for dataset in (train, labeled_dataset(cfg, "ADAPT.TARGET.TEST"), clean)
    )
    return Plan(source, train or source, test_sets(real, clean, scenario.distortion), unlabeled)


def with_datasets(cfg: CfgNode, plan: Plan[Dataset]) -> CfgNode:
    """The config with dataset names, class count and mask format filled in."""
    has_bitmasks = any(isinstance(item["segmentation"], dict) for item in plan.source.objects + plan.train.objects)
    values = {
        "DATASETS.TRAIN": (plan.train.register(),),
        "DATASETS.TEST": tuple(test.dataset.register() for test in plan.tests.values())[:1],
        "MODEL.ROI_HEADS.NUM_CLASSES": len(plan.source.classes),
        "INPUT.MASK_FORMAT": "bitmask" if has_bitmasks else cfg.INPUT.MASK_FORMAT,
    }
    return with_values(cfg, values)


def fit_adapter(cfg: CfgNode, plan: Plan[Dataset]) -> Path:
    """The adapter file for the plan's unlabelled images, fitted now unless the cache has it."""
    adapt = cfg.ADAPT
    mask = Path(adapt.DATA_ROOT).expanduser() / Path(adapt.TARGET.MASK).expanduser() if adapt.TARGET.MASK else None
    method = adapt.PRESET, parse_assignments(adapt.SETTINGS), adapt.MINUTES
    return fit_once(checked_scenario(cfg), plan.source.paths, plan.unlabeled, max(cfg.SEED, 0), *method, mask=mask)


def with_adapter(cfg: CfgNode, spec: str | Path) -> CfgNode:
    """The config with this adapter in place of the images to fit on."""
    return with_values(cfg, {"ADAPT.ADAPTER": str(spec), "ADAPT.TARGET.IMAGES": ""})
