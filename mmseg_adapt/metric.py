"""IoU, precision, recall and F-score for each class, which the stock metric only prints."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmengine.evaluator import BaseMetric
from mmseg.registry import METRICS

from pixel_adapt.io.class_masks import IGNORE
from pixel_adapt.metrics.bootstrap import image_weights, stored
from pixel_adapt.metrics.segmentation import confusion, resampled_miou, segmentation_scores


@METRICS.register_module()
class ClassScoresMetric(BaseMetric):
    """Gives `mIoU` and the other means, and `IoU/<class>` and the others for each class, in percent."""

    default_prefix = ""

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            truth, predicted = (_as_array(sample[key]["data"]) for key in ("gt_sem_seg", "pred_sem_seg"))
            self.results.append(confusion(truth[truth != IGNORE], predicted[truth != IGNORE], len(self._classes)))

    def scores(self, results: list[np.ndarray]) -> dict[str, Any]:
        """The form of a run record."""
        counts = np.array(results)
        scores = segmentation_scores(counts.sum(axis=0), self._classes)
        return scores | {"resampled": stored(resampled_miou(counts, image_weights(len(counts))))}

    def compute_metrics(self, results: list[np.ndarray]) -> dict[str, float]:
        scores = self.scores(results)
        by_class = {f"{key}/{name}": value for name, own in scores["classes"].items() for key, value in own.items()}
        return {key: value for key, value in scores.items() if isinstance(value, float)} | by_class

    @property
    def _classes(self) -> list[str]:
        return list(self.dataset_meta["classes"])


def _as_array(labels: torch.Tensor) -> np.ndarray:
    return labels[0].cpu().long().numpy()
