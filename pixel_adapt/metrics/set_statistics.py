"""What a comparison keeps of a set of images, as it is or through adapters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.io.digests import seed_for
from pixel_adapt.io.sampling import SampledImage, read_sample
from pixel_adapt.metrics.gap import Gap, color_distance, colors, measure_gap, texture, texture_distance
from pixel_adapt.metrics.image_samples import ImageSample, sample_image, too_small

MAX_IMAGES = 32


@dataclass(frozen=True)
class SetStatistics:
    samples: list[ImageSample]
    textures: list[np.ndarray]
    colors: list[np.ndarray]

    def __getitem__(self, indices: slice) -> "SetStatistics":
        return SetStatistics(self.samples[indices], self.textures[indices], self.colors[indices])

    def texture_gap(self, target: "SetStatistics") -> Gap:
        return measure_gap(texture_distance, self.textures, target.textures)

    def color_gap(self, target: "SetStatistics") -> Gap:
        return measure_gap(color_distance, self.colors, target.colors)


def set_statistics(
    images: Sequence[np.ndarray],
    role: str,
    seed: int,
    scale: float,
    adapters: Sequence[Adapter | None] = (None,),
    region: np.ndarray | None = None,
) -> list[SetStatistics]:
    """The same crops of the same images through each adapter, each image being decoded once."""

    def keep(drawn: SampledImage) -> list[tuple[ImageSample, np.ndarray, np.ndarray]] | None:
        views = (adapter(drawn.image, seed_for(seed, drawn.index)) if adapter else drawn.image for adapter in adapters)
        samples = [
            sample_image(view, drawn.region, scale, np.random.default_rng([seed, drawn.index])) for view in views
        ]
        return [(sample, texture(sample.crops), colors(sample.thumbnail)) for sample in samples if sample] or None

    if not (by_image := read_sample(images, role, seed, keep, MAX_IMAGES, region)):
        raise too_small(role)
    return [SetStatistics(*map(list, zip(*views, strict=True))) for views in zip(*by_image, strict=True)]
