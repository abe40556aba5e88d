"""Run a model over a plan's test sets."""

from collections.abc import Mapping

import torch
from detectron2.config import CfgNode
from detectron2.data import build_detection_test_loader
from detectron2.evaluation import inference_context

from d2_adapt.config import with_values
from d2_adapt.datasets.dataset import Dataset
from d2_adapt.evaluation.cityscapes import CityscapesMaskEvaluator
from d2_adapt.evaluation.coco import CocoBoxEvaluator, CocoKeypointEvaluator, CocoMaskEvaluator
from d2_adapt.evaluation.evaluator import MaskEvaluator
from d2_adapt.mappers import build_mapper
from d2_adapt.tasks import BOXES, KEYPOINTS, task_of
from pixel_adapt.experiments.runs.plan import TestSet
from pixel_adapt.experiments.runs.record import Scores
from pixel_adapt.runtime import console


def score_model(
    cfg: CfgNode, model: torch.nn.Module, tests: Mapping[str, TestSet[Dataset]], title: str
) -> dict[str, Scores]:
    """Scores by role. Every rank must call it; only the main one gets figures."""
    scores = {}
    for role, test in tests.items():
        name = test.dataset.register()
        mapper = build_mapper(with_values(cfg, {"ADAPT.TARGET.DISTORTION": test.distortion}), is_train=False)
        loader = build_detection_test_loader(
            test.dataset.records[:: test.step], mapper=mapper, num_workers=cfg.DATALOADER.NUM_WORKERS
        )
        evaluator = _evaluator(cfg, test.dataset, name)
        # Box AP beside the headline, for the sets of a run's record
        boxes = [CocoBoxEvaluator(name)] if task_of(cfg) != BOXES and role in ("clean", "target") else []
        with inference_context(model), torch.no_grad():
            for inputs in console.track(loader, f"Scoring {title} on {role} images", len(loader)):
                outputs = model(inputs)
                for one in (evaluator, *boxes):
                    one.process(inputs, outputs)
        evaluator.evaluate()
        scores[role] = evaluator.scores
        if boxes and boxes[0].evaluate():
            scores[role]["box AP"] = boxes[0].scores["AP"]
    return scores


def _evaluator(cfg: CfgNode, dataset: Dataset, name: str) -> MaskEvaluator:
    if task_of(cfg) == KEYPOINTS:
        return CocoKeypointEvaluator(name, cfg.TEST.KEYPOINT_OKS_SIGMAS)
    if task_of(cfg) == BOXES:
        return CocoBoxEvaluator(name)
    return (CityscapesMaskEvaluator if dataset.is_cityscapes else CocoMaskEvaluator)(name)
