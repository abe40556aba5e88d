"""Semantic and panoptic scores. Detectron2's own evaluators give no figure for each image."""

from pathlib import Path
from typing import Any

import numpy as np

from d2_adapt.evaluation.evaluator import MaskEvaluator
from pixel_adapt.experiments.runs.record import Scores
from pixel_adapt.io.images import read_image
from pixel_adapt.io.masks import read_mask
from pixel_adapt.metrics.panoptic import match_segments, panoptic_scores
from pixel_adapt.metrics.segmentation import confusion, scores_of_images


class SemanticEvaluator(MaskEvaluator):
    def read(self, output: dict[str, Any]) -> np.ndarray:
        return output["sem_seg"].argmax(dim=0).cpu().numpy()

    def reduce(self, record: dict[str, Any], predicted: np.ndarray) -> np.ndarray:
        truth = read_mask(Path(record["sem_seg_file_name"]))[0]
        counts = truth != self.metadata.ignore_label
        return confusion(truth[counts], predicted[counts], len(self.metadata.stuff_classes))

    def score(self, results: dict[Any, Any]) -> Scores:
        return scores_of_images(list(results.values()), self.metadata.stuff_classes)


class PanopticEvaluator(MaskEvaluator):
    """Stuff classes are numbered after the things."""

    def read(self, output: dict[str, Any]) -> tuple[np.ndarray, list[dict[str, Any]]]:
        ids, segments = output["panoptic_seg"]
        return ids.cpu().numpy(), segments

    def reduce(self, record: dict[str, Any], predicted: tuple[np.ndarray, list[dict[str, Any]]]) -> np.ndarray:
        def classes(segments: list[dict[str, Any]]) -> dict[int, int]:
            return {one["id"]: one["category_id"] + (0 if one["isthing"] else len(self.classes)) for one in segments}

        # COCO stores a segment's id as a color, with the lowest byte in red.
        true_ids = read_image(Path(record["pan_seg_file_name"])) @ np.array([1, 1 << 8, 1 << 16])
        crowds = [one["id"] for one in record["segments_info"] if one.get("iscrowd")]
        truth, found = (true_ids, classes(record["segments_info"])), (predicted[0], classes(predicted[1]))
        return match_segments(truth, found, crowds, len(self.classes) + len(self.metadata.stuff_classes))

    def score(self, results: dict[Any, Any]) -> Scores:
        return panoptic_scores(list(results.values()), [*self.classes, *self.metadata.stuff_classes])
