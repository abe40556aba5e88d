"""Labels that are read correctly, but that Detectron2's training or a metric passes over."""

from detectron2.config import CfgNode

from d2_adapt.datasets.dataset import Dataset
from d2_adapt.evaluation.cityscapes import MIN_PIXELS
from pixel_adapt.runtime import console


def say_unused_in_training(cfg: CfgNode, dataset: Dataset) -> None:
    counts = _object_counts(dataset)
    if crowds := sum(len(record["annotations"]) for record in dataset.records) - sum(counts):
        console.say(f"{dataset.location}: crowd regions, which Detectron2 does not train on: {crowds}")
    if cfg.DATALOADER.FILTER_EMPTY_ANNOTATIONS and 0 in counts and any(counts):
        console.say(
            f"{dataset.location}: images without objects, left out of training: {counts.count(0)}. To train on them, "
            "set DATALOADER.FILTER_EMPTY_ANNOTATIONS False."
        )


def say_unused_in_scoring(cfg: CfgNode, dataset: Dataset) -> None:
    if (
        cfg.MODEL.MASK_ON
        and dataset.is_cityscapes
        and (small := sum(item["area"] < MIN_PIXELS for item in dataset.objects))
    ):
        console.say(f"{dataset.location}: objects under {MIN_PIXELS} pixels, which Cityscapes mAP ignores: {small}")
    if (most := max(_object_counts(dataset))) > cfg.TEST.DETECTIONS_PER_IMAGE >= 0:
        console.warn(
            f"{dataset.location} has an image with {most} objects, but TEST.DETECTIONS_PER_IMAGE is "
            f"{cfg.TEST.DETECTIONS_PER_IMAGE}, so the model cannot find them all. Raise it."
        )


def _object_counts(dataset: Dataset) -> list[int]:
    return [sum(not item["iscrowd"] for item in record["annotations"]) for record in dataset.records]
