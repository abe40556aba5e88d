"""Masks and overlays for new images: the Detectron2 side of `pixel-adapt predict`."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.structures import Instances

from d2_adapt.config import with_values
from d2_adapt.config_loading import load_config
from d2_adapt.mappers import build_mapper
from d2_adapt.weights import load_model
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.host_log import log_to_file
from pixel_adapt.experiments.runs.prediction import Prediction, building, predict_command
from pixel_adapt.experiments.runs.record import read_record
from pixel_adapt.experiments.runs.stored import file_inside
from pixel_adapt.io.atomic import write_json
from pixel_adapt.io.batches import refuse_foreign_files
from pixel_adapt.io.images import write_png
from pixel_adapt.io.ownership import starts_with
from pixel_adapt.io.pictures import overlay
from pixel_adapt.io.yaml_files import parse_yaml
from pixel_adapt.runtime import console

CONFIG_NAME = "config.yaml"
MIN_SCORE = 0.5
_JSON_STARTS = ("[]\n", '[\n  {\n    "id": 1,\n    "class": ')


def predict(run_dir: Path, source: Path, output: Path) -> None:
    """Segment images with a finished run's model and its baseline.

    Args:
        run_dir: The run's folder. It is read as data.
        source: An image, or a folder of them.
        output: Gets `masks/`, `baseline_masks/` and `overlays/`.

    Raises:
        InputError: If the run is damaged, an output would replace another file, or an image cannot be read.
    """
    record, cfg = read_record(run_dir), _stored_config(run_dir)
    # New images already come from the target, so no distortion applies.
    cfg = with_values(cfg, {"ADAPT.TARGET.DISTORTION": "", "MODEL.ROI_HEADS.SCORE_THRESH_TEST": MIN_SCORE})
    with building(run_dir):
        mapper = build_mapper(cfg, is_train=False)
    prediction = Prediction(run_dir, record, source, output)
    masks = [output / folder / name for folder in prediction.weights for name in prediction.batch.names.values()]
    refuse_foreign_files([mask.with_suffix(".json") for mask in masks if _has_foreign_json(mask)])

    def prepare(path: Path, image: np.ndarray) -> dict[str, Any]:
        return mapper({"file_name": str(path)})

    def segment(model: Any, sample: dict[str, Any], image: np.ndarray, mask_path: Path, stamp: str) -> np.ndarray:
        ids, objects = _id_map(model([sample])[0]["instances"].to("cpu"), record.data["classes"])
        write_png(mask_path, ids, stamp)
        write_json(mask_path.with_suffix(".json"), objects)
        return _draw(image, ids, objects)

    with torch.no_grad():
        prediction.run(lambda weights: load_model(cfg, weights).eval(), prepare, segment)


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
    """A uint16 image of instance numbers, where the surer one wins an overlap, and what each number is."""
    ids, objects = np.zeros(found.image_size, np.uint16), list[dict[str, Any]]()
    for index in found.scores.argsort(descending=True).tolist():
        if (free := found.pred_masks[index].numpy() & (ids == 0)).any():
            ids[free] = len(objects) + 1
            objects.append(
                {
                    "id": len(objects) + 1,
                    "class": classes[found.pred_classes[index]],
                    "score": round(float(found.scores[index]), 4),
                    "box": [round(value, 1) for value in found.pred_boxes.tensor[index].tolist()],
                }
            )
    return ids, objects


def _draw(image: np.ndarray, ids: np.ndarray, objects: list[dict[str, Any]]) -> np.ndarray:
    picture, scale = overlay(image, ids), max(0.35, max(ids.shape) / 2500)
    for item in objects:
        corner = (int(item["box"][0]), max(int(item["box"][1]) - 2, int(25 * scale)))
        for color, thickness in (((0, 0, 0), 2 + int(3 * scale)), ((255, 255, 255), 1 + int(scale))):
            text = f"{item['class']} {item['score']:.2f}"
            cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, color, thickness, cv2.LINE_AA)
    return picture


if __name__ == "__main__":
    with console.command(), log_to_file(None):
        predict_command(predict)
