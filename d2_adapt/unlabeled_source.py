"""Clean images without labels, under the classes of the trained model that is calibrated on them."""

from detectron2.config import CfgNode
from detectron2.data import MetadataCatalog

from d2_adapt.datasets.dataset import Dataset
from d2_adapt.datasets.from_config import image_location, image_paths
from d2_adapt.weights import class_count, find_weights
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.plan import calibration_images
from pixel_adapt.experiments.runs.record import recorded_classes


def unlabeled_dataset(cfg: CfgNode, key: str, tests: list[Dataset]) -> Dataset:
    """The images of the section `key`."""
    paths = calibration_images(image_paths(cfg, key), tests)
    records = [{"file_name": str(path), "annotations": []} for path in paths]
    return Dataset(records, _model_classes(cfg, tests), image_location(cfg, key))


def _model_classes(cfg: CfgNode, tests: list[Dataset]) -> list[str]:
    """From the run that made the weights, from the metadata of DATASETS.TRAIN, or from a test set."""
    weights = find_weights(cfg)
    if not weights:
        raise InputError("There is no model to calibrate. Set MODEL.WEIGHTS to a trained one.")
    count = cfg.MODEL.ROI_HEADS.NUM_CLASSES or class_count(cfg, weights)
    known = [MetadataCatalog.get(name).get("thing_classes", []) for name in cfg.DATASETS.TRAIN[:1]]
    for names in (recorded_classes(weights), *known, *(test.classes for test in tests)):
        if len(names) == count:
            return list(names)
    if tests:
        raise InputError(
            f"The model has {count} classes, and {tests[0].location} names {len(tests[0].classes)}. List all the "
            "model's classes there, in the order of training."
        )
    return [f"class {number}" for number in range(count)]
