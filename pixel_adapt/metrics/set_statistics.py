"""What a comparison keeps of a set of images, as it is or through adapters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.io.digests import seed_for
from pixel_adapt.io.sampling import SampledImage
from pixel_adapt.metrics.footage import read_footage
from pixel_adapt.metrics.gap import Gap, color_distance, colors, measure_gap, texture, texture_distance
from pixel_adapt.metrics.image_samples import ImageSample, sample_image, too_small
from pixel_adapt.runtime.threads import map_in_threads

MAX_IMAGES = 32


@dataclass(frozen=True)
class SetStatistics:
    samples: list[ImageSample]
    textures: list[np.ndarray]
    colors: list[np.ndarray]
    """These two have an entry for each scene, however many frames show it."""

    @classmethod
    def of(cls, samples: Iterable[ImageSample]) -> "SetStatistics":
        samples = list(samples)
        scenes = [[one for one in samples if one.scene == n] for n in dict.fromkeys(one.scene for one in samples)]
        textures = map_in_threads(lambda own: np.vstack([texture(one.crops.pixels) for one in own[:3]]), scenes)
        quantiles = [np.mean([colors(one.thumbnail[one.valid]) for one in own], axis=0) for own in scenes]
        return cls(samples, list(textures), quantiles)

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
    """The same crops of the same images through each adapter."""

    def keep(drawn: SampledImage, scene: int) -> list[ImageSample] | None:
        views = (adapter(drawn.image, seed_for(seed, drawn.index)) if adapter else drawn.image for adapter in adapters)
        samples = [
            sample_image(view, drawn.region, scale, np.random.default_rng([seed, drawn.index])) for view in views
        ]
        return [replace(sample, scene=scene) for sample in samples if sample] or None

    if not (by_image := read_footage(images, role, seed, keep, MAX_IMAGES, region)):
        raise too_small(role)
    return [SetStatistics.of(samples) for samples in zip(*by_image, strict=True)]
