"""A colour adapter after the loader, on the training device, so that the workers do none of its work."""

from collections import defaultdict
from collections.abc import Sequence

import torch

from pixel_adapt.adapters.color.base import ColorAdapter
from pixel_adapt.adapters.color.batches import apply_to_batch
from pixel_adapt.adapters.loading import load
from pixel_adapt.experiments.runs.recipe import stays_clean
from pixel_adapt.loaders.adapter import draw_seed
from pixel_adapt.runtime.devices import choose_device


class BatchAdapter:
    """It comes after the resize and the crop, which a change of colour hardly notices."""

    def __init__(self, adapter: ColorAdapter, bgr: bool, device: str, clean_share: float) -> None:
        self._adapter, self._bgr, self._device, self._clean_share = adapter, bgr, choose_device(device), clean_share

    @classmethod
    def of(cls, spec: str, bgr: bool, device: str, clean_share: float = 0) -> "BatchAdapter | None":
        """None if the adapter belongs in the loader."""
        adapter = None if device in ("auto", "workers") else load(spec)
        return cls(adapter, bgr, device, clean_share) if isinstance(adapter, ColorAdapter) else None

    def __call__(self, images: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """Each is 3×H×W in levels from 0 to 255. Those of one size are adapted in one pass."""
        places, adapted = defaultdict(list), [image.to(self._device, non_blocking=True) for image in images]
        for place, image in enumerate(images):
            if not stays_clean(self._clean_share):
                places[image.shape].append(place)
        for group in places.values():
            batch = torch.stack([adapted[place] for place in group])
            batch = apply_to_batch(self._adapter, self._swapped(batch), [draw_seed() for _ in group])
            for place, image in zip(group, self._swapped(batch), strict=True):
                adapted[place] = image
        return adapted

    def _swapped(self, batch: torch.Tensor) -> torch.Tensor:
        return batch.flip(1) if self._bgr else batch
