"""The source's crops under a candidate chain, always with the same random numbers."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pixel_adapt.adapters.chain import Chain
from pixel_adapt.adapters.stages.base import CropPosition
from pixel_adapt.adapters.stages.codecs import Codec, Heif
from pixel_adapt.adapters.stages.optics import Blur
from pixel_adapt.adapters.stages.processing import Gamma, Scale, Warmth
from pixel_adapt.adapters.stages.sensor import Noise
from pixel_adapt.io.digests import seed_for
from pixel_adapt.methods.camera.signature import Measures, Spectra
from pixel_adapt.metrics.gap import Texture, texture, texture_distance
from pixel_adapt.metrics.image_samples import ImageSample
from pixel_adapt.runtime.threads import map_in_threads

IMAGINED_SCENES = 16
# Steps of these lengths spread each stage's draws evenly over any first few images, and unlike any other stage's.
_STRIDES = np.sqrt([2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37]) % 1


class Simulation:
    def __init__(
        self, source: Sequence[ImageSample], seed: int, on_trial: Callable[[], None], wavelets: bool = False
    ) -> None:
        self.source, self._seed, self._on_trial, self._wavelets = source, seed, on_trial, wavelets
        self._spectra: dict[tuple[object, int, int], Spectra] = {}
        self._measures: dict[object, Measures] = {}

    def without_wavelets(self) -> "Simulation":
        return Simulation(self.source, self._seed, self._on_trial)

    def measures(self, chain: Chain, images: int | None = None, redrawn: bool = False) -> Measures:
        """Of all images, or quickly of the first `images`, for comparison with other such measures alone.

        `redrawn` gives other noise than the search saw, whose best point also profits from its luck.
        """
        if images is not None:
            chain = Chain(replace(stage, effort=0) if isinstance(stage, Heif) else stage for stage in chain.stages)

        def spectra(index: int) -> Spectra:
            key = (chain.stages, index, redrawn)
            if key not in self._spectra:
                self._spectra[key] = Spectra.of(
                    self.crops(chain, index, redrawn), self.source[index].positions, self._wavelets
                )
            return self._spectra[key]

        if (trial := (chain.stages, images, redrawn)) not in self._measures:
            self._measures[trial] = Measures.of(list(map_in_threads(spectra, range(len(self.source))[:images])))
        self._on_trial()
        return self._measures[trial]

    def crops(self, chain: Chain, index: int, redrawn: bool = False) -> list[np.ndarray]:
        sample, seed = self.source[index], seed_for(self._seed, redrawn, index)
        stages = [
            stage.at((0.5 + index * stride) % 1) for stage, stride in zip(chain.stages[::-1], _STRIDES, strict=False)
        ][::-1]
        # Some codecs spread their loss over a whole frame, so they get all its crops at once.
        codec = stages.pop() if stages and isinstance(stages[-1], Codec) and not isinstance(stages[0], Scale) else None
        crops = [
            Chain(stages).apply_at(crop, seed, position)
            for crop, position in zip(sample.crops, sample.positions, strict=True)
        ]
        if codec is None:
            return crops
        stack = np.vstack(crops)
        return np.split(codec(stack, seed, CropPosition.whole(stack)), len(crops))

    def gap(self, chain: Chain, target: Sequence[Texture]) -> float:
        """A second opinion, from all tiles and not just the sharpest and flattest."""
        textures = map_in_threads(lambda index: texture(self.crops(chain, index)), range(len(self.source)))
        return texture_distance(list(textures), target)

    def imagined_differences(self, chain: Chain, may_be_defocused: bool) -> np.ndarray:
        """How signatures would change in scenes of other focus, contrast and grain. A few images do not show that."""
        rng = np.random.default_rng(self._seed)

        def other_scene(index: int) -> Chain:
            tone = [Gamma(np.exp(rng.normal(0, 0.4))), Warmth(0, gain=rng.uniform(-0.7, 0.3))]
            return Chain(
                [
                    Blur(rng.uniform(0, 1.6) * (4 if may_be_defocused and index % 3 == 0 else 1)),
                    *tone,
                    Noise(rng.exponential(1), grain=rng.uniform(0, 1.5)),
                ]
            )

        def difference(case: tuple[int, Chain]) -> np.ndarray:
            index, scene = case
            sample = self.source[index]
            crops = [
                scene.apply_at(crop, index, position)
                for crop, position in zip(sample.crops, sample.positions, strict=True)
            ]
            pair = (
                Simulation([one], self._seed, self._on_trial)
                for one in (sample, ImageSample(crops, sample.positions, sample.thumbnail))
            )
            before, after = (
                Spectra.of(one.crops(chain, 0), sample.positions, self._wavelets).signature() for one in pair
            )
            return after - before

        cases = [(number % len(self.source), other_scene(number)) for number in range(IMAGINED_SCENES)]
        return np.stack(list(map_in_threads(difference, cases)))
