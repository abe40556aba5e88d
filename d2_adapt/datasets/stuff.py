"""The semantic and panoptic labels of a dataset in Detectron2's catalogue."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from d2_adapt.datasets.dataset import Dataset, Record
from pixel_adapt.errors import InputError, first_few
from pixel_adapt.io.class_masks import IGNORE, check_labels
from pixel_adapt.io.masks import read_mask
from pixel_adapt.runtime import console
from pixel_adapt.runtime.threads import map_in_threads


def with_stuff(dataset: Dataset, metadata: Any) -> Dataset:
    """With the names of the classes in its semantic masks, which are checked."""
    names, ignored = list(metadata.get("stuff_classes", ())), metadata.get("ignore_label", IGNORE)
    if not names or not all("sem_seg_file_name" in record for record in dataset.records):
        raise InputError(
            f"This model needs semantic masks. Give {dataset.location} a sem_seg_file_name in each record, and "
            "stuff_classes in its metadata."
        )

    def check(record: Record) -> None:
        labels = read_mask(path := Path(record["sem_seg_file_name"]))[0]
        if labels.shape != (record["height"], record["width"]):
            raise InputError(f"{path} has another size than its image. Export it at the image's size.")
        check_labels(labels, len(names), ignored, path)

    list(console.track(map_in_threads(check, dataset.records), "Reading masks", len(dataset.records)))
    return replace(dataset, metadata=dataset.metadata | {"stuff_classes": names, "ignore_label": ignored})


def with_segments(dataset: Dataset, metadata: Any) -> Dataset:
    """With the panoptic labels that Detectron2's evaluator would read, in the model's class numbers."""
    if not metadata.get("panoptic_json"):
        raise InputError(f"{dataset.location} has no panoptic labels. Register it by register_coco_panoptic_separated.")
    things, stuff = (metadata.get(f"{kind}_dataset_id_to_contiguous_id") or {} for kind in ("thing", "stuff"))
    labels = {one["image_id"]: one for one in json.loads(Path(metadata.panoptic_json).read_bytes())["annotations"]}
    if missing := [record["file_name"] for record in dataset.records if record["image_id"] not in labels]:
        raise InputError(f"{metadata.panoptic_json} has no labels for {first_few(missing, 2)}.")

    def numbered(segment: dict[str, Any]) -> dict[str, Any]:
        if (number := things.get(kind := segment["category_id"], stuff.get(kind))) is None:
            raise InputError(f"Add the category {kind} to stuff_dataset_id_to_contiguous_id of {dataset.location}.")
        return segment | {"category_id": number, "isthing": kind in things}

    def completed(record: Record) -> Record:
        own = labels[record["image_id"]]
        file = str(Path(metadata.panoptic_root, own["file_name"]))
        return record | {"pan_seg_file_name": file, "segments_info": list(map(numbered, own["segments_info"]))}

    return replace(dataset, records=list(map(completed, dataset.records)))
