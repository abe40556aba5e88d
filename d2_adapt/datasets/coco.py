"""COCO instance annotations."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from d2_adapt.datasets.annotations import checked_records
from d2_adapt.datasets.dataset import Dataset, Record, with_distinct_names
from pixel_adapt.errors import InputError, first_few
from pixel_adapt.io.image_sets import matching
from pixel_adapt.io.images import image_size


def load_coco(image_dir: Path, json_file: Path, patterns: Sequence[str], key: str, needs_masks: bool = True) -> Dataset:
    try:
        coco = json.loads(json_file.read_bytes())
        records, classes = _parse(coco, image_dir)
        ids = sorted(_whole(category, "id") for category in coco["categories"])
        keypoints = next((list(map(str, one["keypoints"])) for one in coco["categories"] if one.get("keypoints")), [])
    except InputError as error:
        raise InputError(f"{json_file}: {error}") from error
    except KeyError as error:
        raise InputError(f"{json_file} lacks the field {error}. Export it as COCO instance segmentation.") from error
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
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
    records = checked_records(dataset.records, json_file, needs_masks)
    return with_distinct_names(
        Dataset(records, classes, str(image_dir), metadata=_keypoint_metadata(keypoints), category_ids=ids)
    )


def _keypoint_metadata(names: list[str]) -> dict[str, Any]:
    """A flip swaps the points whose names differ only in "left" and "right"."""
    right = {name: name.lower().replace("left", "right") for name in names if "left" in name.lower()}
    pairs = [(name, other) for name in right for other in names if other.lower() == right[name]]
    return {"keypoint_names": names, "keypoint_flip_map": pairs} if names else {}


def _parse(coco: dict[str, Any], image_dir: Path) -> tuple[list[Record], list[str]]:
    categories = sorted(coco["categories"], key=lambda category: _whole(category, "id"))
    numbers = {_whole(category, "id"): number for number, category in enumerate(categories)}
    records: dict[str, Record] = {
        _image_id(image, "id"): {
            "file_name": str(image_dir / image["file_name"].replace("\\", "/")),
            "height": _whole(image, "height"),
            "width": _whole(image, "width"),
            "image_id": index,
            "annotations": [],
        }
        for index, image in enumerate(coco["images"])
    }
    if not records or len(records) < len(coco["images"]) or len(numbers) < len(categories):
        raise InputError("It needs at least one image, and a different id for each image and category.")
    orphans = []
    for item in coco["annotations"]:
        if (number := numbers.get(_whole(item, "category_id"))) is None:
            raise InputError(f"An annotation has category_id {item['category_id']}. Add that to 'categories'.")
        if record := records.get(_image_id(item, "image_id")):
            shape = {key: item.get(key) for key in ("segmentation", "bbox", "area", "iscrowd")}
            if item.get("keypoints"):
                # COCO counts pixels, and Detectron2 measures from the frame's corner.
                shape["keypoints"] = [value + 0.5 * (n % 3 < 2) for n, value in enumerate(item["keypoints"])]
            record["annotations"].append(shape | {"category_id": number})
        else:
            orphans.append(str(item["image_id"]))
    if orphans:
        raise InputError(
            f"{len(orphans)} annotations have an image_id that 'images' lacks: {first_few(dict.fromkeys(orphans))}. "
            "Add these images or remove their annotations. To use a part of a file's images, set MATCH."
        )
    return list(records.values()), [str(category["name"]) for category in categories]


def _whole(entry: dict[str, Any], field: str) -> int:
    """Tools write 7 also as 7.0 and as "7"."""
    value = entry[field]
    if not float(value).is_integer():
        raise InputError(f"It has the {field} {value}, which is not a whole number. Correct it.")
    return value if isinstance(value, int) else int(float(value))


def _image_id(entry: dict[str, Any], field: str) -> str:
    """Any text can be an image's id."""
    return str(_whole(entry, field) if isinstance(entry[field], float) else entry[field])
