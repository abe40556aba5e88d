"""The datasets in Detectron2's catalogue that DATASETS.TRAIN and DATASETS.TEST name."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from logging.handlers import BufferingHandler
from pathlib import Path

from detectron2.config import CfgNode
from detectron2.data import DatasetCatalog, MetadataCatalog

from d2_adapt.datasets.annotations import checked_records
from d2_adapt.datasets.cityscapes import load_cityscapes
from d2_adapt.datasets.dataset import Dataset, Record, with_distinct_names
from d2_adapt.datasets.stuff import with_segments, with_stuff
from d2_adapt.tasks import PANOPTIC, SEMANTIC, task_of
from pixel_adapt.errors import InputError, unknown_name
from pixel_adapt.io.image_sets import find_images
from pixel_adapt.io.images import image_size
from pixel_adapt.runtime import console


def registered_dataset(names: tuple[str, ...], cfg: CfgNode) -> Dataset | None:
    """The datasets as one, with the classes of the first and the labels that the config's model needs."""
    parts = [_load(name, cfg) for name in names]
    if not parts:
        return None
    records = [record for part in parts for record in part.with_classes(parts[0].classes).records]
    records = [record | {"image_id": index} for index, record in enumerate(records)]
    is_cityscapes = all(part.is_cityscapes for part in parts)
    dataset = replace(parts[0], records=records, location=", ".join(names), is_cityscapes=is_cityscapes)
    if not (dataset.objects or dataset.stuff):
        raise InputError(f"The dataset {dataset.location} labels no object. Name another in DATASETS.")
    return dataset


def _load(name: str, cfg: CfgNode) -> Dataset:
    if name not in DatasetCatalog:
        raise InputError(
            f"{unknown_name('dataset', name, DatasetCatalog.list())} If your own code registers it, name that module "
            "in ADAPT.IMPORTS. To do without a test set, set DATASETS.TEST to []."
        )
    metadata = MetadataCatalog.get(name)
    task = task_of(cfg)
    if task not in (SEMANTIC, PANOPTIC) and metadata.get("evaluator_type") == "cityscapes_instance":
        image_dir = Path(metadata.image_dir)
        return load_cityscapes(find_images(image_dir, f"{name}: the folder"), image_dir, Path(metadata.gt_dir))
    try:
        with _showing_warnings(name):
            records = DatasetCatalog.get(name)
    except FileNotFoundError as error:
        raise InputError(f"The dataset {name} needs {error.filename}. Put it there, or set ADAPT.SOURCE.") from error
    records = list(map(_completed, records))
    if task == SEMANTIC:
        dataset = with_stuff(Dataset([record | {"annotations": []} for record in records], [], name), metadata)
        return replace(dataset, classes=dataset.stuff)
    records, classes = checked_records(records, name, cfg.MODEL.MASK_ON), list(metadata.get("thing_classes", ()))
    if unknown := {item["category_id"] for one in records for item in one["annotations"]} - set(range(len(classes))):
        raise InputError(
            f"The dataset {name} has category_id {unknown.pop()}, but {len(classes)} thing_classes in its metadata. "
            "Name every class there, and number them from 0."
        )
    kept = {key: metadata.get(key) for key in ("keypoint_names", "keypoint_flip_map") if metadata.get(key) is not None}
    numbers = metadata.get("thing_dataset_id_to_contiguous_id") or {}
    ids = sorted(numbers, key=numbers.__getitem__)
    dataset = Dataset(records, classes, name, metadata=kept, category_ids=ids)
    return with_segments(with_stuff(dataset, metadata), metadata) if task == PANOPTIC else with_distinct_names(dataset)


def _completed(record: Record) -> Record:
    """Detectron2 lets a record leave out its size and its annotations."""
    if not {"height", "width"} <= record.keys():
        record = record | dict(zip(("height", "width"), image_size(Path(record["file_name"])), strict=True))
    return {"annotations": []} | record


@contextmanager
def _showing_warnings(name: str) -> Iterator[None]:
    """Detectron2's readers count the annotations that they drop, but only in the log."""
    logger, handler = logging.getLogger("detectron2.data.datasets"), BufferingHandler(capacity=10**6)
    handler.setLevel(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
    for entry in handler.buffer:
        console.warn(f"{name}: {' '.join(entry.getMessage().split())}")
