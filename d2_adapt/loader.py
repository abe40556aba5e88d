"""The training loader of a scenario and its recipe."""

from collections.abc import Iterable, Iterator
from typing import Any

from detectron2.config import CfgNode
from detectron2.data import build_detection_train_loader

from d2_adapt.mappers import build_mapper
from d2_adapt.scenario import checked_scenario

Batch = list[dict[str, Any]]


class TrainLoader:
    """Keeps the latest batch for previews."""

    def __init__(self, cfg: CfgNode) -> None:
        self.latest: Batch = []
        mapper = build_mapper(cfg, is_train=True)
        if share := checked_scenario(cfg).recipe.clean_share:
            mapper.clean_share = share
        self._loader: Iterable[Batch] = build_detection_train_loader(cfg, mapper=mapper)

    def __iter__(self) -> Iterator[Batch]:
        # Not a generator: workers must start, and take their seeds, as soon as the trainer asks.
        return map(self._keep, iter(self._loader))

    def _keep(self, batch: Batch) -> Batch:
        self.latest = batch
        return batch
