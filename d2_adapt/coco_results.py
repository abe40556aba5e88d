"""`results.json`: a model's detections in COCO's format for results."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from detectron2.structures import Instances

from d2_adapt.evaluation.coco import coco_results
from d2_adapt.tasks import BOXES, KEYPOINTS, MASKS
from pixel_adapt.errors import InputError
from pixel_adapt.io.atomic import write_text
from pixel_adapt.io.ownership import refuse_foreign_text

RESULTS_NAME = "results.json"
_START = "[ \n"  # marks the file as ours
_FIELDS = {BOXES: "pred_boxes", MASKS: "pred_masks", KEYPOINTS: "pred_keypoints"}


class CocoResults:
    """The detections of other images in the file are kept."""

    def __init__(self, path: Path, category_ids: Sequence[int]) -> None:
        refuse_foreign_text(path, _START)
        self._path, self._ids, self._by_name = path, category_ids, dict[str, list[Any]]()
        try:
            for item in json.loads(path.read_bytes()) if path.exists() else []:
                self._by_name.setdefault(item["file_name"], []).append(item)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged. Delete it, or choose another output folder.") from error

    def add(self, name: str, found: Instances) -> None:
        """An image's id is its stem, as a number if it is one, like the names of COCO's own files."""
        stem, items = Path(name).stem, coco_results(found, [task for task in _FIELDS if found.has(_FIELDS[task])])
        for item in items:
            item["category_id"] = self._ids[item["category_id"]]
            if "keypoints" in item:  # COCO counts pixels, and Detectron2 measures from the frame's corner
                item["keypoints"] = [value - 0.5 * (n % 3 < 2) for n, value in enumerate(item["keypoints"])]
        image = {"file_name": name, "image_id": int(stem) if stem.isdecimal() else stem}
        self._by_name[name] = [image | item for item in items]

    def save(self) -> None:
        if self._by_name:
            lines = (json.dumps(item) for items in self._by_name.values() for item in items)
            write_text(self._path, _START + ",\n".join(lines) + "\n]\n")
