"""IoU, precision, recall and F-score for each class, which the stock metric only prints."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmengine.evaluator import BaseMetric
from mmseg.registry import METRICS

from pixel_adapt.errors import InputError
from pixel_adapt.io.class_masks import IGNORE
from pixel_adapt.metrics.segmentation import confusion, scores_of_images


@METRICS.register_module()
class ClassScoresMetric(BaseMetric):
    """IoU, precision, recall and F-score in percent, for each class and as means. Pixels labelled 255 are ignored.

    The results are ``mIoU``, ``mean precision``, ``mean recall`` and ``mean F-score``, and ``IoU/<class>`` and the
    other three for each class.

    Args:
        collect_device: Where the ranks' results are gathered, ``"cpu"`` or ``"gpu"``.
        prefix: Put before each result's name.

    Raises:
        InputError: If a prediction and its labels differ in size.

    Example:
        >>> metric = ClassScoresMetric()
        >>> metric.dataset_meta = {"classes": ["sky", "cloud"]}
        >>> truth, predicted = torch.tensor([[[0, 0, 1, 1]]]), torch.tensor([[[0, 0, 0, 1]]])
        >>> metric.process(None, [{"gt_sem_seg": {"data": truth}, "pred_sem_seg": {"data": predicted}}])
        >>> metric.evaluate(1)["IoU/cloud"]
        50.0
    """

    default_prefix = ""

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            truth, predicted = (_as_array(sample[key]["data"]) for key in ("gt_sem_seg", "pred_sem_seg"))
            if truth.shape != predicted.shape:
                raise InputError(
                    f"The labels of {sample.get('img_path')} are {truth.shape}, and its prediction {predicted.shape}. "
                    "Give the mask its image's size, and put LoadAnnotations after the test pipeline's resize or pad."
                )
            self.results.append(confusion(truth[truth != IGNORE], predicted[truth != IGNORE], len(self._classes)))

    def scores(self, results: list[np.ndarray]) -> dict[str, Any]:
        """The form of a run record."""
        return scores_of_images(results, self._classes)

    def compute_metrics(self, results: list[np.ndarray]) -> dict[str, float]:
        scores = self.scores(results)
        by_class = {f"{key}/{name}": value for name, own in scores["classes"].items() for key, value in own.items()}
        return {key: value for key, value in scores.items() if isinstance(value, float)} | by_class

    @property
    def _classes(self) -> list[str]:
        return list(self.dataset_meta["classes"])


def _as_array(labels: torch.Tensor) -> np.ndarray:
    return labels[0].cpu().long().numpy()
