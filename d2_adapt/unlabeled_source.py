"""Clean images without labels, under the classes of the trained model that is calibrated on them."""

from collections.abc import Sequence

from detectron2.config import CfgNode
from detectron2.data import MetadataCatalog

from d2_adapt.class_order import known_classes
from d2_adapt.datasets.dataset import Dataset
from d2_adapt.datasets.from_config import image_location, image_paths
from d2_adapt.tasks import PANOPTIC, PROPOSALS, SEMANTIC, task_of
from d2_adapt.weights import class_count, find_weights
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.plan import calibration_images
from pixel_adapt.experiments.runs.record import recorded_classes


def unlabeled_dataset(cfg: CfgNode, key: str, tests: list[Dataset]) -> Dataset:
    """The images of the section `key`. Class names are the model's known ones, or else a test set's."""
    paths = calibration_images(image_paths(cfg, key), tests)
    records, location = [{"file_name": str(path), "annotations": []} for path in paths], image_location(cfg, key)
    if not (weights := find_weights(cfg)):
        raise InputError("There is no model to calibrate. Set MODEL.WEIGHTS to a trained one.")
    task, head, metadata = task_of(cfg), cfg.MODEL.SEM_SEG_HEAD, {}
    registered = MetadataCatalog.get(cfg.DATASETS.TRAIN[0]).as_dict() if cfg.DATASETS.TRAIN else {}
    if task in (SEMANTIC, PANOPTIC):
        known = [recorded_classes(weights, "stuff_classes"), registered.get("stuff_classes", [])]
        stuff = _names(
            class_count(cfg, weights, "sem_seg_head.predictor"), known, {one.location: one.stuff for one in tests}
        )
        metadata = {"stuff_classes": stuff, "ignore_label": head.IGNORE_VALUE}
    if task == SEMANTIC:
        return Dataset(records, stuff, location, metadata=metadata)
    if task == PROPOSALS:  # it has no classes
        return Dataset(records, tests[0].classes if tests else ["object"], location)
    count = cfg.MODEL.ROI_HEADS.NUM_CLASSES or class_count(cfg, weights, "cls_score")
    if len(cfg.ADAPT.CLASSES) not in (0, count):
        raise InputError(f"The model has {count} classes, and ADAPT.CLASSES names {len(cfg.ADAPT.CLASSES)}. List all.")
    names = _names(count, known_classes(cfg), {one.location: one.classes for one in tests})
    return Dataset(records, names, location, metadata=metadata)


def _names(count: int, known: Sequence[Sequence[str]], of_tests: dict[str, list[str]]) -> list[str]:
    for names in (*known, *of_tests.values()):
        if len(names) == count:
            return list(names)
    for location, names in of_tests.items():
        raise InputError(
            f"The model has {count} classes, and {location} names {len(names)}. List all the model's classes in "
            "ADAPT.CLASSES, in the order of training."
        )
    return [f"class {number}" for number in range(count)]
