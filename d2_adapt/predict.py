"""Masks and overlays for new images: the Detectron2 side of `pixel-adapt predict`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.structures import Instances

from d2_adapt.coco_results import CocoResults
from d2_adapt.config import with_values
from d2_adapt.config_loading import load_config
from d2_adapt.mappers import build_mapper
from d2_adapt.tasks import PANOPTIC, PROPOSALS, SEMANTIC, head_section, instances_of, task_of
from d2_adapt.weights import load_model
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.host_log import log_to_file
from pixel_adapt.experiments.runs.prediction import MASKS, Prediction, PredictOptions, Sample, building, predict_command
from pixel_adapt.experiments.runs.record import read_record
from pixel_adapt.experiments.runs.stored import file_inside
from pixel_adapt.io.atomic import write_json
from pixel_adapt.io.batches import refuse_foreign_files
from pixel_adapt.io.digests import digest
from pixel_adapt.io.images import write_png
from pixel_adapt.io.ownership import starts_with
from pixel_adapt.io.pictures import overlay
from pixel_adapt.io.yaml_files import parse_yaml
from pixel_adapt.runtime import console

CONFIG_NAME = "config.yaml"
_JSON_STARTS = ("[]\n", '[\n  {\n    "id": 1,\n    "class": ')


def predict(run_dir: Path, source: Path, output: Path, options: PredictOptions | None = None) -> None:
    """Detect objects with a finished run's model and its baseline.

    Args:
        run_dir: The run's folder. It is read as data.
        source: An image, a folder of them, or a video.
        output: Gets `masks/`, `baseline_masks/`, `overlays/` and `results.json`.
        options: The lowest score, which files to read, and whether to draw.

    Raises:
        InputError: If the run is damaged, an output would replace another file, or an image cannot be read.
    """
    record, cfg, options = read_record(run_dir), _stored_config(run_dir), options or PredictOptions()
    # New images already come from the target, so no distortion applies.
    cfg = with_values(cfg, {"ADAPT.TARGET.DISTORTION": "", f"{head_section(cfg)}.SCORE_THRESH_TEST": options.min_score})
    with building(run_dir):
        mapper = build_mapper(cfg, is_train=False)
    job, task = Prediction(run_dir, record, source, output, options), task_of(cfg)
    classes = ["object"] if task == PROPOSALS else record.data["classes"]
    refuse_foreign_files([mask.with_suffix(".json") for mask in job.masks if _has_foreign_json(mask)])
    category_ids = record.data.get("category_ids") or range(len(classes))
    results = CocoResults(job, category_ids, digest([record.weights, options.min_score])[:8])

    def segment(model: Any, sample: Sample, mask_path: Path, stamp: str) -> Callable[[], np.ndarray]:
        prediction = model([sample.inputs])[0]
        if task == SEMANTIC:
            labels = prediction["sem_seg"].argmax(dim=0).cpu().numpy().astype(np.uint16)
            write_png(mask_path, labels, stamp)
            return lambda: overlay(sample.image, labels)
        found = instances_of(prediction)
        found = found[found.scores >= options.min_score]
        ids, objects = _id_map(found, classes)
        if task == PANOPTIC:
            panoptic, segments = prediction["panoptic_seg"]
            _add_stuff(ids, objects, panoptic, segments, record.data["stuff_classes"])
        write_png(mask_path, ids, stamp)
        write_json(mask_path.with_suffix(".json"), objects)
        if output / MASKS in mask_path.parents:
            results.add(sample.name, found)
        return lambda: _draw(sample.image, ids, objects)

    try:
        with torch.no_grad():
            job.run(lambda file: load_model(cfg, file).eval(), lambda path: mapper({"file_name": path}), segment)
    finally:
        results.save()


def _stored_config(run_dir: Path) -> CfgNode:
    path = file_inside(run_dir, CONFIG_NAME)
    values = parse_yaml(path.read_bytes(), path)
    if isinstance(values, dict) and "_BASE_" in values:
        raise InputError(f"{path} has a _BASE_, and a run's config must be whole. Restore the file that the run wrote.")
    return load_config(str(path), ["MODEL.DEVICE", "auto"])


def _has_foreign_json(mask: Path) -> bool:
    """Ours is written after its mask, whose stamp tells the input."""
    path = mask.with_suffix(".json")
    return path.exists() and not (mask.exists() and starts_with(path, *_JSON_STARTS))


def _id_map(found: Instances, classes: list[str]) -> tuple[np.ndarray, list[dict[str, Any]]]:
    """A uint16 image of instance numbers, where the surer one wins an overlap, and what each number is.

    A model without masks fills its boxes.
    """
    ids, objects = np.zeros(found.image_size, np.uint16), list[dict[str, Any]]()
    for number, index in enumerate(found.scores.argsort(descending=True).tolist(), 1):
        box = found.pred_boxes.tensor[index].tolist()
        left, top, right, bottom = map(round, box)
        area = found.pred_masks[index].numpy() if found.has("pred_masks") else np.s_[top:bottom, left:right]
        ids[area] = np.where(ids[area], ids[area], number)
        item = {
            "id": number,
            "class": classes[found.pred_classes[index]],
            "score": round(float(found.scores[index]), 4),
        }
        item["box"] = [round(value, 1) for value in box]
        if found.has("pred_keypoints"):
            item["keypoints"] = found.pred_keypoints[index].double().numpy().round(2).tolist()
        objects.append(item)
    return ids, objects


def _add_stuff(
    ids: np.ndarray, objects: list[dict[str, Any]], panoptic: torch.Tensor, segments: list[Any], names: list[str]
) -> None:
    """In place, behind the objects."""
    for segment in (one for one in segments if not one["isthing"]):
        objects.append({"id": len(objects) + 1, "class": names[segment["category_id"]]})
        ids[(panoptic == segment["id"]).cpu().numpy() & (ids == 0)] = len(objects)


def _draw(image: np.ndarray, ids: np.ndarray, objects: list[dict[str, Any]]) -> np.ndarray:
    picture, scale = overlay(image, ids), max(0.35, max(ids.shape) / 2500)
    for item in (one for one in objects if "box" in one):
        for x, y, _ in item.get("keypoints", ()):
            cv2.circle(picture, (int(x), int(y)), 1 + int(4 * scale), (255, 255, 255), -1)
        corner = (int(item["box"][0]), max(int(item["box"][1]) - 2, int(25 * scale)))
        for color, thickness in (((0, 0, 0), 2 + int(3 * scale)), ((255, 255, 255), 1 + int(scale))):
            text = f"{item['class']} {item['score']:.2f}"
            cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, color, thickness, cv2.LINE_AA)
    return picture


if __name__ == "__main__":
    with console.command(), log_to_file(None):
        predict_command(predict)
