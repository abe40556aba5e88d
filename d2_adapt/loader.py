"""The training loader of a scenario and its recipe."""

from collections.abc import Iterable, Iterator
from typing import Any

from detectron2.config import CfgNode
from detectron2.data import build_detection_train_loader

from d2_adapt.augmentation import is_bgr
from d2_adapt.config import with_values
from d2_adapt.mappers import CLEAN_IMAGE, AdaptTrainMapper, build_mapper, mapper_class
from d2_adapt.scenario import checked_scenario, training_spec
from pixel_adapt.experiments.runs.recipe import CLEAN_SHARE
from pixel_adapt.loaders.on_device import BatchAdapter
from pixel_adapt.runtime import console

Batch = list[dict[str, Any]]


class TrainLoader:
    """Adapts in the workers or, for a colour adapter on a device, here. Keeps the latest batch for previews."""

    def __init__(self, cfg: CfgNode) -> None:
        self.latest: Batch = []
        self._uses_recipe, self._on_device = checked_scenario(cfg).uses_recipe, None
        share = CLEAN_SHARE if self._uses_recipe else 0
        # A mapper that does more to its image would not do it to the clean one.
        if mapper_class(cfg.ADAPT.TRAIN_MAPPER).__call__ is not AdaptTrainMapper.__call__:
            if self._uses_recipe:
                console.say(f"{cfg.ADAPT.TRAIN_MAPPER} maps in its own way, so training is plain fine-tuning.")
            mapper = build_mapper(cfg, is_train=True)
        elif on_device := BatchAdapter.of(training_spec(cfg), is_bgr(cfg.INPUT.FORMAT), cfg.ADAPT.DEVICE, share):
            self._on_device = on_device
            mapper = build_mapper(with_values(cfg, {"ADAPT.SCENARIO": "baseline"}), is_train=True)
        else:
            mapper = build_mapper(cfg, is_train=True)
            mapper.clean_share, mapper.gives_clean_image = share, self._uses_recipe
        self._loader: Iterable[Batch] = build_detection_train_loader(cfg, mapper=mapper)

    def __iter__(self) -> Iterator[Batch]:
        # Not a generator: workers must start, and take their seeds, as soon as the trainer asks.
        return map(self._finish, iter(self._loader))

    def _finish(self, batch: Batch) -> Batch:
        if self._on_device:
            for sample, adapted in zip(batch, self._on_device([sample["image"] for sample in batch]), strict=True):
                sample |= {"image": adapted} | ({CLEAN_IMAGE: sample["image"]} if self._uses_recipe else {})
        self.latest = batch
        return batch
