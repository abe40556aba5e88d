"""What all metrics share: a result for each image on every rank, then scores on the main one."""

from abc import ABC, abstractmethod
from typing import Any

from detectron2.data import DatasetCatalog, MetadataCatalog
from detectron2.evaluation import DatasetEvaluator
from detectron2.utils import comm

from d2_adapt.tasks import MASKS, instances_of
from pixel_adapt.experiments.runs.record import Scores


class MaskEvaluator(DatasetEvaluator, ABC):
    """Scores a registered dataset's images that were processed, and writes no file."""

    task = MASKS

    def __init__(self, dataset_name: str) -> None:
        self.records = {record["image_id"]: record for record in DatasetCatalog.get(dataset_name)}
        self.metadata = MetadataCatalog.get(dataset_name)
        self.classes: list[str] = self.metadata.thing_classes
        self.reset()

    def reset(self) -> None:
        self._results: dict[Any, Any] = {}
        self.scores: Scores = {}

    def process(self, inputs: list[dict[str, Any]], outputs: list[dict[str, Any]]) -> None:
        for sample, output in zip(inputs, outputs, strict=True):
            record = self.records[sample["image_id"]]
            self._results[sample["image_id"]] = self.reduce(record, self.read(output))

    def read(self, output: dict[str, Any]) -> Any:
        """The part of a model's output that `reduce` gets."""
        return instances_of(output)

    def evaluate(self) -> dict[str, dict[str, float]]:
        """Detectron2's form of the scores. `self.scores` then holds the form of a run record."""
        parts = comm.gather(self._results, dst=0)
        if not comm.is_main_process():
            return {}
        results = {image_id: result for part in parts for image_id, result in part.items()}
        # In the dataset's order, whichever rank had an image, so that all runs redraw the same images.
        self.scores = self.score({image_id: results[image_id] for image_id in self.records if image_id in results})
        overall = {name: value for name, value in self.scores.items() if isinstance(value, float)}
        main = self.scores["main"].removeprefix("m")
        return {self.task: overall | {f"{main}-{name}": own[main] for name, own in self.scores["classes"].items()}}

    @abstractmethod
    def reduce(self, record: dict[str, Any], predicted: Any) -> Any:
        """What scoring needs of one image's predictions: small and picklable."""

    @abstractmethod
    def score(self, results: dict[Any, Any]) -> Scores:
        """Scores from what `reduce` gave for each image id. Classes with no labelled object are left out."""
