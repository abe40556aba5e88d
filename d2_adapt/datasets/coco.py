"""COCO instance annotations."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
from detectron2.structures import BoxMode
from pycocotools import mask as mask_util

from d2_adapt.datasets.dataset import Dataset, Record
from pixel_adapt.errors import InputError, first_few
from pixel_adapt.io.image_sets import matching
from pixel_adapt.io.images import image_size
from pixel_adapt.runtime import console


def load_coco(image_dir: Path, json_file: Path, patterns: Sequence[str], key: str) -> Dataset:
    try:
        records, classes = _parse(json.loads(json_file.read_bytes()), image_dir)
    except InputError as error:
        raise InputError(f"{json_file}: {error}") from error
    except KeyError as error:
        raise InputError(f"{json_file} lacks the field {error}. Export it as COCO instance segmentation.") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{json_file} is not valid COCO JSON ({error}). Export it again.") from error
    chosen = set(matching([Path(record["file_name"]) for record in records], patterns, f"{key}.MATCH"))
    dataset = Dataset([record for record in records if Path(record["file_name"]) in chosen], classes, str(image_dir))
    if missing := [path for path in dataset.paths if not path.is_file()]:
        raise InputError(f"{json_file} names images that do not exist: {first_few(missing, 2)}. Check {key}.IMAGES.")
    for record, path in zip(dataset.records, dataset.paths, strict=True):
        if (size := image_size(path)) != (record["height"], record["width"]):
            raise InputError(
                f"{json_file} says that {path} is {record['width']}×{record['height']}, but upright it is "
                f"{size[1]}×{size[0]}. Use the images as they were labelled."
            )
    return dataset


def to_rle(segmentation: Any, height: int, width: int) -> dict[str, Any]:
    """Polygons or either kind of run-length code, as a compressed run-length code."""
    if isinstance(segmentation, list):
        rle = mask_util.merge(mask_util.frPyObjects([list(polygon) for polygon in segmentation], height, width))
    elif list(segmentation["size"]) != [height, width]:
        raise InputError(
            f"A mask has the size {segmentation['size']}, and its image {[height, width]}. Export it again."
        )
    elif isinstance(segmentation["counts"], list):
        rle = mask_util.frPyObjects(segmentation, height, width)
    else:
        return segmentation
    return {"size": rle["size"], "counts": rle["counts"].decode()}


def _parse(coco: dict[str, Any], image_dir: Path) -> tuple[list[Record], list[str]]:
    categories = sorted(coco["categories"], key=lambda category: int(category["id"]))
    numbers = {int(category["id"]): number for number, category in enumerate(categories)}
    records: dict[str, Record] = {
        str(image["id"]): {
            "file_name": str(image_dir / image["file_name"].replace("\\", "/")),
            "height": int(image["height"]),
            "width": int(image["width"]),
            "image_id": index,
            "annotations": [],
        }
        for index, image in enumerate(coco["images"])
    }
    if not records or len(records) < len(coco["images"]) or len(numbers) < len(categories):
        raise InputError("It needs at least one image, and a different id for each image and category.")
    without_mask = 0
    for item in coco["annotations"]:
        if int(item["category_id"]) not in numbers:
            raise InputError(f"An annotation has category_id {item['category_id']}. Add that to 'categories'.")
        # A subset is often made by cutting 'images' alone.
        if record := records.get(str(item["image_id"])):
            region = _region(item, record["height"], record["width"])
            without_mask += not region
            record["annotations"] += [region | {"category_id": numbers[int(item["category_id"])]}] if region else []
    if without_mask > len(coco["annotations"]) / 10:
        raise InputError(f"{without_mask} annotations have no mask. Export polygons or masks, not boxes alone.")
    if without_mask:
        console.say(f"Leaving out {without_mask} annotations that have no mask.")
    return list(records.values()), [normalize("NFC", str(category["name"])) for category in categories]


def _region(item: dict[str, Any], height: int, width: int) -> dict[str, Any] | None:
    segmentation = item.get("segmentation") or []
    if isinstance(segmentation, list):
        polygons = [segmentation] if segmentation and np.isscalar(segmentation[0]) else segmentation
        outlines = [np.asarray(polygon, float).reshape(-1, 2) for polygon in polygons]
        segmentation = [outline.ravel().tolist() for outline in outlines if len(outline) >= 3]
        if not segmentation:
            return None
        # pycocotools needs memory in proportion to an outline's length.
        if not all((np.abs(outline) <= 10 * max(height, width)).all() for outline in outlines):
            raise InputError(
                f"A polygon of image {item['image_id']} lies far outside it, or is not numbers. Correct it."
            )
    else:
        segmentation = to_rle(segmentation, height, width)
    box, area = item.get("bbox"), item.get("area")
    if not (box and area):
        rle = to_rle(segmentation, height, width)
        box, area = box or mask_util.toBbox(rle), area or mask_util.area(rle)
    left, top, box_width, box_height = map(float, box)
    return {
        "segmentation": segmentation,
        "bbox": [left, top, box_width, box_height],
        "bbox_mode": BoxMode.XYWH_ABS,
        "area": float(area),
        "iscrowd": int(item.get("iscrowd") or 0),
    }
