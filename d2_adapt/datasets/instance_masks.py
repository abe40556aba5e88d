"""A folder of images and a folder of masks, in which 0 is background and each other value is one instance."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as mask_util

from d2_adapt.datasets.annotations import report_changes
from d2_adapt.datasets.dataset import Dataset, Record
from d2_adapt.datasets.id_maps import read_records
from pixel_adapt.errors import InputError
from pixel_adapt.io.masks import pair_with_masks

VOC_OUTLINE = 255


def load_instance_masks(images: Sequence[Path], image_dir: Path, mask_dir: Path, class_name: str) -> Dataset:
    outlined: list[Path] = []
    records = read_records(pair_with_masks(images, image_dir, mask_dir), partial(_annotate, outlined=outlined))
    report_changes(mask_dir, {"masks whose 255 is read as background, like Pascal VOC's outline": len(outlined)})
    if all(len(record["annotations"]) <= 1 for record in records):
        split = [record for record in records if _falls_apart(record)]
        if len(split) > len(records) / 4:
            raise InputError(
                f"The masks in {mask_dir} have one value for several separate objects, as in "
                f"{Path(split[0]['instance_ids_file']).name}. Give each instance its own value, or use COCO JSON."
            )
    return Dataset(records, [class_name], str(image_dir))


def _annotate(regions: dict[int, dict[str, Any]], path: Path, outlined: list[Path]) -> list[dict[str, Any]]:
    if 0 not in regions and len(regions) > 1:
        raise InputError(f"{path} has no 0, so its background would count as an object. Make the background 0.")
    regions.pop(0, None)
    # Pascal VOC's masks number their instances 1…n and outline them in 255.
    if 1 < len(regions) < VOC_OUTLINE and list(regions) == [*range(1, len(regions)), VOC_OUTLINE]:
        del regions[VOC_OUTLINE]
        outlined.append(path)
    is_dust = [r["area"] <= 2 or r["area"] < 0.02 * r["bbox"][2] * r["bbox"][3] for r in regions.values()]
    if len(regions) > 10 and np.mean(is_dust) > 0.7:
        raise InputError(
            f"{path} has {len(regions)} values, most on a few scattered pixels, as smoothed edges leave them. "
            "Export or resize the masks without smoothing."
        )
    return [region | {"category_id": 0, "iscrowd": 0} for region in regions.values()]


def _falls_apart(record: Record) -> bool:
    """Whether the record's only instance has a second piece that is a fifth of it or more."""
    for item in record["annotations"]:
        statistics = cv2.connectedComponentsWithStats(np.ascontiguousarray(mask_util.decode(item["segmentation"])))[2]
        return bool((statistics[1:, cv2.CC_STAT_AREA] >= item["area"] / 5).sum() > 1)
    return False
