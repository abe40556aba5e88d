"""A folder with one file of labels for each image: Pascal VOC's XML, or YOLO's text."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from detectron2.structures import BoxMode

from d2_adapt.datasets.annotations import checked_records, report_changes
from d2_adapt.datasets.dataset import Dataset, Record, with_distinct_names
from pixel_adapt.errors import InputError
from pixel_adapt.io.images import image_size
from pixel_adapt.io.masks import pairing_key
from pixel_adapt.io.yaml_files import parse_yaml

CLASS_LISTS = ("classes.txt", "obj.names", "data.yaml", "dataset.yaml")
Annotations = list[dict[str, Any]]


def label_files(folder: Path, suffix: str) -> dict[str, Path]:
    """By the key of their image."""
    paths = [path for path in folder.rglob("[!.]*") if path.suffix.lower() == suffix and path.name not in CLASS_LISTS]
    return {pairing_key(path, folder): path for path in paths}


def load_voc(images: Sequence[Path], image_dir: Path, folder: Path, needs_masks: bool) -> Dataset:
    """Classes are sorted by name. A difficult object counts as a crowd, which is neither learned nor missed."""

    def parse(path: Path, height: int, width: int) -> Annotations:
        root, items = ElementTree.parse(path).getroot(), []
        stated = [float(root.findtext(f"size/{side}") or 0) for side in ("height", "width")]
        if all(stated) and stated != [height, width]:
            raise ValueError(f"it is for {stated[1]:g}×{stated[0]:g} pixels, and the image has {width}×{height}")
        for one in root.findall("object"):
            box = np.array([one.findtext(f"bndbox/{side}", "") for side in ("xmin", "ymin", "xmax", "ymax")], float)
            # VOC counts pixels from 1, and includes the last.
            own = {"bbox": (box - [1, 1, 0, 0]).tolist(), "bbox_mode": BoxMode.XYXY_ABS}
            is_difficult = one.findtext("difficult", "").strip().lower() in ("1", "true")
            items.append(own | {"name": one.findtext("name", "").strip(), "iscrowd": is_difficult})
        return items

    records = _records(images, image_dir, folder, ".xml", parse)
    items = [item for record in records for item in record["annotations"]]
    classes = sorted({item["name"] for item in items})
    for item in items:
        item["category_id"] = classes.index(item.pop("name"))
    return with_distinct_names(Dataset(checked_records(records, folder, needs_masks), classes, str(image_dir)))


def load_yolo(images: Sequence[Path], image_dir: Path, folder: Path, needs_masks: bool) -> Dataset:
    """A line is a class number, then a box's centre and size or a polygon's points, as shares of the frame."""
    classes = _yolo_classes(folder)

    def parse(path: Path, height: int, width: int) -> Annotations:
        items = []
        for words in filter(None, map(str.split, path.read_text("utf-8-sig").splitlines())):
            number, points = float(words[0]), np.array(words[1:], float).reshape(-1, 2)
            if number not in range(len(classes)) or not (len(points) > 1 and np.abs(points).max() < 2):
                raise ValueError(
                    f"'{' '.join(words)[:60]}' needs one of {len(classes)} classes, then shares from 0 to 1"
                )
            points *= (width, height)
            box = {"bbox": np.append(points[0] - points[1] / 2, points[1]).tolist()}
            shape = box if len(points) == 2 else {"segmentation": [points.ravel().tolist()]}
            items.append({"category_id": int(number), **shape})
        return items

    records = checked_records(_records(images, image_dir, folder, ".txt", parse), folder, needs_masks)
    return with_distinct_names(Dataset(records, classes, str(image_dir)))


def _yolo_classes(folder: Path) -> list[str]:
    lists = (place / name for place in (folder, *folder.absolute().parents[:2]) for name in CLASS_LISTS)
    if not (path := next(filter(Path.is_file, lists), None)):
        raise InputError(
            f"{folder} has YOLO labels with no class names. Put classes.txt or data.yaml in it or above it."
        )
    if path.suffix != ".yaml":
        return path.read_text("utf-8-sig", "replace").strip().splitlines()
    match parse_yaml(path.read_bytes(), path):
        case {"names": list(names)}:
            return names
        case {"names": dict(names)}:
            return [names.get(number, f"class {number}") for number in range(len(names))]
    raise InputError(f"{path} has no list under `names`. Add the class names there.")


def _records(
    images: Sequence[Path], image_dir: Path, folder: Path, suffix: str, parse: Callable[[Path, int, int], Annotations]
) -> list[Record]:
    files, records = label_files(folder, suffix), []
    paths = [files.get(pairing_key(image, image_dir)) for image in images]
    for number, (image, path) in enumerate(zip(images, paths, strict=True)):
        height, width = image_size(image)
        try:
            items = parse(path, height, width) if path else []
        except (ValueError, ElementTree.ParseError) as error:
            raise InputError(f"{path} cannot be read as labels: {error}. Correct it.") from error
        records.append(
            {"file_name": str(image), "image_id": number, "height": height, "width": width, "annotations": items}
        )
    report_changes(folder, {"images with no label file, which count as showing no object": paths.count(None)})
    return records
