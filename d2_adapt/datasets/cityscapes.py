"""The Cityscapes layout, from its instance PNGs alone."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from cityscapesscripts.helpers.labels import id2label, labels

from d2_adapt.datasets.annotations import report_changes
from d2_adapt.datasets.dataset import Dataset
from d2_adapt.datasets.id_maps import read_records
from pixel_adapt.errors import InputError, first_few

CLASSES = [label.name for label in labels if label.hasInstances and not label.ignoreInEval]
MASK_ENDING = "_gtFine_instanceIds.png"
FIRST_INSTANCE = 1000  # a smaller value is a label id alone: background, or a crowd


def label_id(value: int) -> int:
    return value if value < FIRST_INSTANCE else value // 1000


def has_cityscapes_masks(mask_dir: Path) -> bool:
    return any(any(mask_dir.glob(f"{'*/' * depth}*{MASK_ENDING}")) for depth in range(3))


def load_cityscapes(images: Sequence[Path], image_dir: Path, mask_dir: Path) -> Dataset:
    def mask_of(image: Path) -> Path:
        return mask_dir / image.relative_to(image_dir).with_name(image.stem.split("_leftImg8bit")[0] + MASK_ENDING)

    pairs = [(image, mask_of(image)) for image in images]
    if missing := [mask for _, mask in pairs if not mask.is_file()]:
        raise InputError(f"Labels are missing: {first_few(missing, 2)}. Give the same split of leftImg8bit and gtFine.")
    others: list[int] = []
    records = read_records(pairs, partial(_annotate, others=others))
    report_changes(mask_dir, {"objects left out, since Cityscapes does not score their class": len(others)})
    return Dataset(records, CLASSES, str(image_dir), is_cityscapes=True)


def _annotate(regions: dict[int, dict[str, Any]], path: Path, others: list[int]) -> list[dict[str, Any]]:
    if unknown := [value for value in regions if label_id(value) not in id2label]:
        raise InputError(
            f"{path} has values that are not Cityscapes ids: {first_few(unknown)}. Use 1000 × label + number."
        )
    others += [value for value in regions if value >= FIRST_INSTANCE and id2label[label_id(value)].name not in CLASSES]
    return [
        region | {"category_id": CLASSES.index(name), "iscrowd": int(value < FIRST_INSTANCE)}
        for value, region in regions.items()
        if (name := id2label[label_id(value)].name) in CLASSES
    ]
