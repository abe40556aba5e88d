"""`results.json`: a model's detections in COCO's format for results."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from detectron2.structures import Instances

from d2_adapt.evaluation.coco import coco_results
from d2_adapt.tasks import BOXES, KEYPOINTS, MASKS
from pixel_adapt.errors import InputError, first_few
from pixel_adapt.experiments.runs.prediction import Prediction
from pixel_adapt.io.atomic import write_text
from pixel_adapt.io.ownership import refuse_foreign_text

RESULTS_NAME = "results.json"
_START = "[ \n"  # marks the file as ours
_FIELDS = {BOXES: "pred_boxes", MASKS: "pred_masks", KEYPOINTS: "pred_keypoints"}


class CocoResults:
    """The file keeps the detections of other images, so they must come from the same model and settings."""

    def __init__(self, job: Prediction, category_ids: Sequence[int], model: str) -> None:
        path, self._model = job.output / RESULTS_NAME, model
        refuse_foreign_text(path, _START)
        self._path, self._ids, self._by_name = path, category_ids, dict[str, list[Any]]()
        try:
            for item in json.loads(path.read_bytes()) if path.exists() else []:
                self._by_name.setdefault(item["file_name"], []).append(item)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged. Delete it, or choose another output folder.") from error
        inputs = set(map(job.name_of, job.batch.names))
        others = [name for name, items in self._by_name.items() if items[0].get("model") != model]
        # A video's frame has a name below its file's.
        if mixed := [name for name in others if not inputs & {name, name.rpartition("/")[0]}]:
            raise InputError(
                f"{path} has detections of another model or --min-score, for {first_few(mixed, 2)}. "
                "Choose another output folder."
            )

    def add(self, name: str, found: Instances) -> None:
        """An image's id is its stem, as a number if it is one, like the names of COCO's own files."""
        stem, items = Path(name).stem, coco_results(found, [task for task in _FIELDS if found.has(_FIELDS[task])])
        for item in items:
            item["category_id"] = self._ids[item["category_id"]]
            if "keypoints" in item:  # COCO counts pixels, and Detectron2 measures from the frame's corner
                item["keypoints"] = [value - 0.5 * (n % 3 < 2) for n, value in enumerate(item["keypoints"])]
        image = {"file_name": name, "image_id": int(stem) if stem.isdecimal() else stem, "model": self._model}
        self._by_name[name] = [image | item for item in items]

    def save(self) -> None:
        if self._by_name:
            lines = (json.dumps(item) for items in self._by_name.values() for item in items)
            write_text(self._path, _START + ",\n".join(lines) + "\n]\n")
