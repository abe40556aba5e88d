"""Building a config's segmentor with a file's weights, and scoring it."""

import copy
import math
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.device import get_device
from mmengine.dist import get_rank, get_world_size
from mmengine.evaluator import Evaluator
from mmengine.model import revert_sync_batchnorm
from mmengine.runner import autocast
from mmseg.registry import DATASETS, MODELS

from mmseg_adapt.checkpoints import read_checkpoint
from mmseg_adapt.config_history import lookup
from mmseg_adapt.metric import ClassScoresMetric
from mmseg_adapt.pipelines import Pipeline, with_adapter, with_full_size_labels
from mmseg_adapt.plan import Dataset, dataset_meta
from pixel_adapt.errors import InputError, first_few
from pixel_adapt.experiments.runs.plan import TestSet
from pixel_adapt.experiments.runs.record import Scores
from pixel_adapt.io.torch_files import save_torch
from pixel_adapt.runtime import console
from pixel_adapt.runtime.distributed import all_gather

INFERENCE_PARTS = ("backbone.", "neck.", "decode_head.")


def load_model(cfg: Config, path: Path, needed: tuple[str, ...] = INFERENCE_PARTS) -> Any:
    """In evaluation mode. The file must cover every tensor whose name starts with one of `needed`."""
    model, missing = _with_weights(cfg, path, needed)
    if missing:
        raise InputError(
            f"{path} does not fit this network: it has no weights of the right shape for {first_few(missing, 2)}. "
            "Use the model settings that it was trained with."
        )
    return model.to(get_device()).eval()


def is_whole_model(cfg: Config, path: Path) -> bool:
    """Whether the file holds a trained model of this config, and not only its backbone."""
    return not _with_weights(cfg, path, INFERENCE_PARTS)[1]


def check_class_order(cfg: Config, weights: Path, dataset: Dataset) -> None:
    """A trained head knows its classes only by number."""
    trained = list(dataset_meta(weights).get("classes") or ())
    if trained != dataset.classes and sorted(trained) == sorted(dataset.classes) and is_whole_model(cfg, weights):
        raise InputError(
            f"{weights} was trained with the classes in the order {trained}, and {dataset.location} has "
            f"{dataset.classes}. Number the labels as the model does. For a folder of masks, label_values does that."
        )


def _with_weights(cfg: Config, path: Path, needed: tuple[str, ...]) -> tuple[Any, list[str]]:
    """The model, and the needed tensors that the file lacks."""
    model, checkpoint = revert_sync_batchnorm(MODELS.build(cfg.model)), read_checkpoint(path)
    stored = {key.removeprefix("module."): value for key, value in checkpoint.get("state_dict", checkpoint).items()}
    own = model.state_dict()
    fitting = {key: stored[key] for key in own if getattr(stored.get(key), "shape", None) == own[key].shape}
    model.load_state_dict(fitting, strict=False)
    return model, [key for key in own if key not in fitting and key.startswith(needed) and "num_batches" not in key]


def save_model(model: Any, classes: list[str], palette: Sequence[Sequence[int]], path: Path) -> None:
    """With the names and colours that MMSegmentation's own tools expect."""
    weights = {name: value.cpu().contiguous() for name, value in model.state_dict().items()}
    meta = {"classes": classes, "palette": [list(map(int, color)) for color in palette]}
    save_torch(path, {"state_dict": weights, "meta": {"dataset_meta": meta}})


def score_model(cfg: Config, model: Any, tests: Mapping[str, TestSet[Dataset]], title: str) -> dict[str, Scores]:
    """Scores by role. Every rank must call it, and takes its share of the images."""
    scores = {}
    for role, test in tests.items():
        dataset = DATASETS.build(test_dataset(test, cfg.test_pipeline))
        indices = range(0, len(dataset), test.step)
        metric, own = ClassScoresMetric(), indices[get_rank() :: get_world_size()]
        # The user's own metrics are for the sets of the run's record, not for those of its forecast.
        evaluator = Evaluator(copy.deepcopy((role in ("clean", "target") and cfg.get("test_evaluator")) or []))
        metric.dataset_meta = evaluator.dataset_meta = dataset.metainfo
        for index in console.track(own, f"Scoring {title} on {role} images", len(own)):
            batch = pseudo_collate([dataset[index]])
            with torch.no_grad(), autocast(enabled=bool(lookup(cfg, "test_cfg.fp16"))):
                samples = [sample.to_dict() for sample in model.test_step(batch)]
            metric.process(batch, samples)
            evaluator.process(samples, batch)
        parts = all_gather(metric.results)
        scores[role] = metric.scores([parts[n % len(parts)][n // len(parts)] for n in range(len(indices))])
        if figures := evaluator.evaluate(len(dataset)):
            numbers = {name: float(value) for name, value in figures.items() if isinstance(value, Real)}
            scores[role]["test_evaluator"] = {name: value for name, value in numbers.items() if math.isfinite(value)}
    return scores


def test_dataset(test: TestSet[Dataset], pipeline: Pipeline) -> dict[str, Any]:
    return test.dataset.with_pipeline(with_adapter(with_full_size_labels(pipeline), test.distortion, seed_by_name=True))
