"""Run a model over a plan's test sets."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.data import build_detection_test_loader
from detectron2.evaluation import inference_context
from detectron2.modeling import GeneralizedRCNNWithTTA

from d2_adapt.config import with_values
from d2_adapt.datasets.dataset import Dataset
from d2_adapt.evaluation.cityscapes import CityscapesMaskEvaluator
from d2_adapt.evaluation.coco import CocoBoxEvaluator, CocoKeypointEvaluator, CocoMaskEvaluator
from d2_adapt.evaluation.evaluator import MaskEvaluator
from d2_adapt.evaluation.proposals import ProposalEvaluator
from d2_adapt.evaluation.stuff import PanopticEvaluator, SemanticEvaluator
from d2_adapt.loader import Batch
from d2_adapt.mappers import build_mapper
from d2_adapt.tasks import BOXES, KEYPOINTS, MASKS, PANOPTIC, PROPOSALS, SEMANTIC, task_of
from pixel_adapt.experiments.runs.plan import TestSet
from pixel_adapt.experiments.runs.record import Scores
from pixel_adapt.runtime import console

BATCH_PIXELS = 500_000
TTA = "_TTA"  # after a task's name, for the scores under TEST.AUG
# Of the figures that stand beside a headline
NAMES = {BOXES: "box AP", MASKS: "mask AP", SEMANTIC: "mIoU"}
NAMES |= {task + TTA: f"{name} with TTA" for task, name in NAMES.items()}


def score_model(cfg: CfgNode, model: Any, tests: Mapping[str, TestSet[Dataset]], title: str) -> dict[str, Scores]:
    """Scores by role. Every rank must call it; only the main one gets figures."""
    # Other meta-architectures may take only one image at a time, as Panoptic-DeepLab does.
    scores, is_stock = {}, type(model).__module__.startswith("detectron2.modeling.")
    for role, test in tests.items():
        name = test.dataset.register()
        mapper = build_mapper(with_values(cfg, {"ADAPT.TARGET.DISTORTION": test.distortion}), is_train=False)
        loader = build_detection_test_loader(
            test.dataset.records[:: test.step], mapper=mapper, num_workers=cfg.DATALOADER.NUM_WORKERS
        )
        # The forecast needs only the headline.
        tasks = [task_of(cfg), *(_further_tasks(cfg) if role in ("clean", "target") else ())]
        evaluators = {task: _evaluator(cfg, task, test.dataset, name) for task in tasks}
        with inference_context(model), torch.no_grad():
            singles = console.track(loader, f"Scoring {title} on {role} images", len(loader))
            for inputs in in_batches(singles, model.backbone.size_divisibility or 1) if is_stock else singles:
                outputs = model(inputs)
                augmented = GeneralizedRCNNWithTTA(cfg, model)(inputs) if tasks[-1].endswith(TTA) else []
                for task, evaluator in evaluators.items():
                    evaluator.process(inputs, augmented if task.endswith(TTA) else outputs)
        figures = {task: one.scores for task, one in evaluators.items() if one.evaluate()}
        headline = figures.pop(tasks[0], {})
        scores[role] = headline | {NAMES[task]: own[own["main"]] for task, own in figures.items()}
    return scores


def in_batches(singles: Iterable[Batch], stride: int) -> Iterator[Batch]:
    """Small images run faster together. Those of a batch are padded to one size anyway, so no result changes."""
    waiting: dict[tuple[int, ...], Batch] = {}
    for (sample,) in singles:
        size = tuple(math.ceil(side / stride) * stride for side in sample["image"].shape[1:])
        waiting.setdefault(size, []).append(sample)
        if (len(waiting[size]) + 1) * math.prod(size) > BATCH_PIXELS:
            yield waiting.pop(size)
    yield from waiting.values()


def say_unexpected_results(cfg: CfgNode, scores: Scores) -> None:
    """Compare the clean model's scores with TEST.EXPECTED_RESULTS."""
    for task, metric, expected, tolerance in cfg.TEST.EXPECTED_RESULTS:
        found = scores.get(scores.get("main", "") if task == task_of(cfg) else NAMES.get(task, ""))
        if found is None or metric not in ("AP", "mIoU", "PQ", "AR@1000"):
            console.warn(f"TEST.EXPECTED_RESULTS names {task} {metric}, which this run does not measure.")
        elif not abs(found - expected) <= tolerance:
            console.warn(f"TEST.EXPECTED_RESULTS has {expected} for {task} {metric}. The clean model has {found:.2f}.")


def _further_tasks(cfg: CfgNode) -> list[str]:
    further = {MASKS: [BOXES], KEYPOINTS: [BOXES], PANOPTIC: [SEMANTIC, MASKS, BOXES]}.get(task_of(cfg), [])
    return further + [task + TTA for task in (task_of(cfg), *further) if cfg.TEST.AUG.ENABLED]


def _evaluator(cfg: CfgNode, task: str, dataset: Dataset, name: str) -> MaskEvaluator:
    if task == KEYPOINTS:
        return CocoKeypointEvaluator(name, cfg.TEST.KEYPOINT_OKS_SIGMAS)
    kinds: dict[str, Callable[[str], MaskEvaluator]] = {
        MASKS: CityscapesMaskEvaluator if dataset.is_cityscapes else CocoMaskEvaluator,
        BOXES: CocoBoxEvaluator,
        SEMANTIC: SemanticEvaluator,
        PANOPTIC: PanopticEvaluator,
        PROPOSALS: ProposalEvaluator,
    }
    return kinds[task.removesuffix(TTA)](name)
