"""What a comparison keeps of a set of images, as it is or through adapters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pixel_adapt.adapter import Adapter
from pixel_adapt.files.digests import seed_for
from pixel_adapt.methods.camera.crops import Shot, shoot, too_small
from pixel_adapt.methods.sampling import Drawn, read_sample
from pixel_adapt.scores.gap import Gap, colour_distance, colours, measure_gap, texture, texture_distance

MAX_IMAGES = 32


@dataclass(frozen=True)
class Looks:
    shots: list[Shot]
    textures: list[np.ndarray]
    colours: list[np.ndarray]

    def __getitem__(self, indices: slice) -> "Looks":
        return Looks(self.shots[indices], self.textures[indices], self.colours[indices])

    def texture_gap(self, target: "Looks") -> Gap:
        return measure_gap(texture_distance, self.textures, target.textures)

    def colour_gap(self, target: "Looks") -> Gap:
        return measure_gap(colour_distance, self.colours, target.colours)


def observe(
    images: Sequence[np.ndarray],
    role: str,
    seed: int,
    scale: float,
    adapters: Sequence[Adapter | None] = (None,),
    region: np.ndarray | None = None,
) -> list[Looks]:
    """The same crops of the same images through each adapter, each image being decoded once."""

    def keep(drawn: Drawn) -> list[tuple[Shot, np.ndarray, np.ndarray]] | None:
        views = (adapter(drawn.image, seed_for(seed, drawn.index)) if adapter else drawn.image for adapter in adapters)
        shots = [shoot(view, drawn.region, scale, np.random.default_rng([seed, drawn.index])) for view in views]
        return [(shot, texture(shot.crops), colours(shot.thumbnail)) for shot in shots if shot] or None

    if not (sample := read_sample(images, role, seed, keep, MAX_IMAGES, region)):
        raise too_small(role)
    return [Looks(*map(list, zip(*views, strict=True))) for views in zip(*sample, strict=True)]
