"""A trained model knows its classes only by number, so labels must be numbered as they were in its training."""

from collections import Counter
from pathlib import Path

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.data import MetadataCatalog
from detectron2.structures import Boxes, BoxMode, pairwise_iou
from scipy.optimize import linear_sum_assignment

from d2_adapt.config import with_values
from d2_adapt.datasets.dataset import Dataset, Record, normalized_names
from d2_adapt.mappers import build_mapper
from d2_adapt.tasks import PROPOSALS, instances_of, task_of
from d2_adapt.weights import load_model
from pixel_adapt.errors import InputError, first_few
from pixel_adapt.experiments.runs.record import recorded_classes

MAX_IMAGES = 16
MIN_SCORE = MIN_IOU = 0.5
CLEARLY_MORE = 4  # objects that another order gets right


def known_classes(cfg: CfgNode) -> list[list[str]]:
    """What may be the names of the trained model's classes in order, the most trusted first."""
    if cfg.ADAPT.CLASSES or cfg.ADAPT.CLEAN.MAX_ITER > 0:
        return [normalized_names(cfg.ADAPT.CLASSES)]
    registered = MetadataCatalog.get(cfg.DATASETS.TRAIN[0]).get("thing_classes", []) if cfg.DATASETS.TRAIN else []
    return [recorded_classes(Path(cfg.MODEL.WEIGHTS).expanduser(), "classes"), list(registered)]


def in_models_order(cfg: CfgNode, source: Dataset) -> Dataset:
    if source.stuff:
        return source
    used = source.used_classes
    for names in known_classes(cfg):
        if names and used <= set(names):
            return source.with_classes(names)
    if cfg.ADAPT.CLASSES:
        lacking = first_few(sorted(used - set(cfg.ADAPT.CLASSES)))
        raise InputError(f"ADAPT.CLASSES lacks {lacking}, which {source.location} has. List all the model's classes.")
    return source


def check_class_order(cfg: CfgNode, weights: Path, dataset: Dataset) -> None:
    """Where nothing states the order, the model's own detections show whether the labels have another one."""
    names = dataset.classes
    if len(names) < 2 or dataset.stuff or task_of(cfg) == PROPOSALS or names in known_classes(cfg):
        return
    counts = _confusion(cfg, weights, dataset)
    labeled, detected = linear_sum_assignment(counts, maximize=True)
    if counts[labeled, detected].sum() >= counts.trace() + CLEARLY_MORE:
        label, number = max(zip(labeled, detected, strict=True), key=lambda pair: counts[pair] * (pair[0] != pair[1]))
        raise InputError(
            f"The labels of {dataset.location} number '{names[label]}' as class {label}, but {weights.name} detects "
            f"those objects as class {number}. Set ADAPT.CLASSES to the class names in the order of its training."
        )


@torch.no_grad()
def _confusion(cfg: CfgNode, weights: Path, dataset: Dataset) -> np.ndarray:
    """Labelled class × detected class, for the objects that the model finds."""
    model = load_model(cfg, weights).eval()
    mapper = build_mapper(with_values(cfg, {"ADAPT.TARGET.DISTORTION": ""}), is_train=False)
    counts = np.zeros((len(dataset.classes),) * 2, int)
    for record in _covering_classes(dataset):
        found = instances_of(model([mapper(record)])[0])
        found, items = found[found.scores >= MIN_SCORE], record["annotations"]
        boxes = [BoxMode.convert(list(item["bbox"]), item["bbox_mode"], BoxMode.XYXY_ABS) for item in items]
        for item, overlaps in zip(items, pairwise_iou(Boxes(torch.tensor(boxes)), found.pred_boxes), strict=True):
            if (near := overlaps >= MIN_IOU).any():
                counts[item["category_id"], found.pred_classes[(found.scores * near).argmax()]] += 1
    return counts


def _covering_classes(dataset: Dataset) -> list[Record]:
    """Each next image is the one whose classes have been seen least."""
    left = [
        ({item["category_id"] for item in one["annotations"]}, one) for one in dataset.records if one["annotations"]
    ]
    chosen, seen = [], Counter[int]()
    for _ in range(min(MAX_IMAGES, len(left))):
        novelty = [sum(0.5 ** seen[number] for number in classes) for classes, _ in left]
        classes, record = left.pop(int(np.argmax(novelty)))
        chosen.append(record)
        seen.update(classes)
    return chosen
