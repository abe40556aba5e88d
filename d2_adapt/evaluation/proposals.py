"""The average recall of a proposal network, as Detectron2's COCO evaluator defines it."""

from typing import Any

import numpy as np
from detectron2.structures import Instances
from pycocotools import mask as mask_util

from d2_adapt.evaluation.coco import coco_results
from d2_adapt.evaluation.evaluator import MaskEvaluator
from d2_adapt.tasks import BOXES
from pixel_adapt.experiments.runs.record import Scores
from pixel_adapt.metrics.bootstrap import image_weights, stored

MAX_PROPOSALS = 1000
THRESHOLDS = np.linspace(0.5, 0.95, 10)


class ProposalEvaluator(MaskEvaluator):
    def reduce(self, record: dict[str, Any], predicted: Instances) -> tuple[float, int]:
        """The objects found, as a mean over the IoU thresholds, and all objects."""
        best_first = predicted[predicted.scores.argsort(descending=True)[:MAX_PROPOSALS]]
        boxes = [item["bbox"] for item in coco_results(best_first, [BOXES])]
        truth = [item["bbox"] for item in record["annotations"] if not item.get("iscrowd")]
        overlaps, found = np.array(mask_util.iou(boxes, truth, [0] * len(truth))), 0.0
        for _ in range(min(len(boxes), len(truth))):
            box, item = np.unravel_index(overlaps.argmax(), overlaps.shape)
            found += (overlaps[box, item] >= THRESHOLDS).mean()
            overlaps[box] = overlaps[:, item] = -1
        return found, len(truth)

    def score(self, results: dict[Any, Any]) -> Scores:
        weights = np.vstack([np.ones(len(results)), image_weights(len(results))])
        found, objects = (weights @ np.array(list(results.values()))).T
        recall = 100 * found / objects.clip(1)
        return {"metric": "Proposal AR", "main": "AR", "AR": recall[0], "classes": {}, "resampled": stored(recall[1:])}
