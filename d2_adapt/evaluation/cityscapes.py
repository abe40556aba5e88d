"""Cityscapes mAP: overlaps are counted here, and cityscapesscripts matches and averages them."""

import copy
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from cityscapesscripts.evaluation import evalInstanceLevelSemanticLabeling as official
from cityscapesscripts.helpers.labels import id2label, labels
from detectron2.structures import Instances

from d2_adapt.datasets.cityscapes import CLASSES, label_id
from d2_adapt.evaluation.evaluator import MaskEvaluator
from pixel_adapt.errors import InputError
from pixel_adapt.experiments.runs.record import Scores
from pixel_adapt.io.masks import read_mask
from pixel_adapt.metrics.bootstrap import Detections, image_weights, mean_percent, stored

MIN_PIXELS = official.args.minRegionSizes[0]
VOID_IDS = [label.id for label in labels if label.ignoreInEval and label.id >= 0]


class CityscapesMaskEvaluator(MaskEvaluator):
    """Scores masks by Cityscapes mAP, with cityscapesscripts' matching rules, in memory and on any subset.

    Only the processed images count. Objects under 100 pixels are ignored. `evaluate()` returns AP, AP50 and each
    class's AP under "segm", from 0 to 100.

    Args:
        dataset_name: A registered dataset whose records name their `*_gtFine_instanceIds.png` as `instance_ids_file`.
            `prepare` puts such a name in DATASETS.TEST when the labels are a gtFine split.

    Example:
        >>> import tempfile, torch
        >>> from detectron2.data import DatasetCatalog, MetadataCatalog
        >>> from PIL import Image
        >>> ids = np.full((32, 32), 7, np.uint16)  # road
        >>> ids[:16] = 26000  # the first car
        >>> masks = torch.from_numpy(ids == 26000)[None]
        >>> found = Instances((32, 32), pred_masks=masks, pred_classes=torch.tensor([0]), scores=torch.tensor([0.9]))
        >>> MetadataCatalog.get("cars").thing_classes = ["car"]
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Image.fromarray(ids).save(f"{folder}/ids.png")
        ...     records = [{"image_id": 0, "instance_ids_file": f"{folder}/ids.png"}]
        ...     DatasetCatalog.register("cars", lambda: records)
        ...     evaluator = CityscapesMaskEvaluator("cars")
        ...     evaluator.process(records, [{"instances": found}])
        >>> round(evaluator.evaluate()["segm"]["AP"])
        100
    """

    def reduce(self, record: dict[str, Any], predicted: Instances) -> dict[str, Any]:
        """One image's entry in the official script's table of matches."""
        ids = read_mask(Path(record["instance_ids_file"]))[0].ravel()
        areas = np.bincount(ids, minlength=max(VOID_IDS) + 1)
        matches = _no_matches()
        for value in map(int, np.flatnonzero(areas)):
            if (name := id2label[label_id(value)].name) in CLASSES:
                truth: dict[str, Any] = {
                    "instID": value,
                    "pixelCount": int(areas[value]),
                    "medDist": -1,
                    "distConf": 0.0,
                }
                matches["groundTruth"][name].append(truth | {"matchedPred": []})
        found = zip(
            predicted.pred_masks.numpy(), predicted.pred_classes.tolist(), predicted.scores.tolist(), strict=True
        )
        for mask, number, confidence in found:
            name, covered = self.classes[number], ids[mask.ravel().astype(bool, copy=False)]
            if name not in CLASSES or not covered.size:
                continue
            overlaps = np.bincount(covered, minlength=len(areas))
            guess = {
                "pixelCount": covered.size,
                "confidence": confidence,
                "voidIntersection": int(overlaps[VOID_IDS].sum()),
            }
            touched = []
            for truth in matches["groundTruth"][name]:
                if shared := int(overlaps[truth["instID"]]):
                    touched.append(truth | {"matchedPred": None, "intersection": shared})
                    truth["matchedPred"].append(guess | {"intersection": shared})
            matches["prediction"][name].append(guess | {"matchedGt": touched})
        return matches

    def score(self, results: dict[Any, Any]) -> Scores:
        settings = copy.copy(official.args)
        settings.instLabels = CLASSES
        # The script crashes on a class whose predictions are all ignored. One false prediction
        # that ranks below all others prevents that, and adds no area under the curve.
        padding = _no_matches()
        for guesses in padding["prediction"].values():
            guesses.append({"pixelCount": 1, "confidence": -np.inf, "voidIntersection": 0, "matchedGt": []})
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Mean of empty slice")
            averages = official.computeAverages(official.evaluateMatches(results | {None: padding}, settings), settings)
        if np.isnan(averages["allAp"]):
            raise InputError("The test set has no instance of 100 pixels or more, which Cityscapes mAP needs.")
        classes = {
            name: {"AP": 100 * float(figures["ap"]), "AP50": 100 * float(figures["ap50%"])}
            for name, figures in averages["classes"].items()
            if not np.isnan(figures["ap"])
        }
        overall = {"AP": 100 * float(averages["allAp"]), "AP50": 100 * float(averages["allAp50%"])}
        resampled = stored(resampled_ap(list(results.values()), image_weights(len(results))))
        return {"metric": "Cityscapes mAP", "main": "AP", **overall, "classes": classes, "resampled": resampled}


def resampled_ap(images: list[dict[str, Any]], weights: np.ndarray) -> np.ndarray:
    """For each row of weights on the images. The official script takes no weights, and is too slow to call for each."""
    rows = []
    for name, threshold in product(CLASSES, official.args.overlaps):
        outcomes = [(number, *one) for number, image in enumerate(images) for one in _outcomes(image, name, threshold)]
        image, score, is_true = np.reshape(outcomes, (-1, 3)).T
        objects = np.array([sum(map(_counts, image["groundTruth"][name])) for image in images])
        if objects.any():
            rows.append(Detections(image.astype(int), score, is_true, objects).cityscapes_ap(weights))
    return mean_percent(rows)


def _outcomes(image: dict[str, Any], name: str, threshold: float) -> Iterator[tuple[float, bool]]:
    """The confidence of each prediction that is not ignored, and whether it is an object's surest."""

    def overlaps(one: dict[str, Any], other: dict[str, Any]) -> bool:
        return other["intersection"] / (one["pixelCount"] + other["pixelCount"] - other["intersection"]) > threshold

    for truth in filter(_counts, image["groundTruth"][name]):
        confidences = sorted(
            (guess["confidence"] for guess in truth["matchedPred"] if overlaps(truth, guess)), reverse=True
        )
        yield from ((confidence, rank == 0) for rank, confidence in enumerate(confidences))
    for guess in image["prediction"][name]:
        # A group that is also small counts twice in the official script.
        ignored = guess["voidIntersection"] + sum(
            truth["intersection"] * ((truth["instID"] < 1000) + (truth["pixelCount"] < MIN_PIXELS))
            for truth in guess["matchedGt"]
        )
        if (
            not any(overlaps(guess, truth) for truth in guess["matchedGt"])
            and ignored / guess["pixelCount"] <= threshold
        ):
            yield guess["confidence"], False


def _counts(truth: dict[str, Any]) -> bool:
    return truth["instID"] >= 1000 and truth["pixelCount"] >= MIN_PIXELS


def _no_matches() -> dict[str, dict[str, list[dict[str, Any]]]]:
    return {side: {name: [] for name in CLASSES} for side in ("groundTruth", "prediction")}
