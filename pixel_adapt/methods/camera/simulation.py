"""The source through a candidate chain, always with the same random numbers, and measured as the target is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from pixel_adapt.adapters.chain import apply_stages
from pixel_adapt.adapters.spec import parse_spec
from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.adapters.stages.codec import Codec
from pixel_adapt.adapters.stages.scale import Scale
from pixel_adapt.adapters.stages.warmth import Warmth
from pixel_adapt.io.digests import seed_for
from pixel_adapt.methods.camera.statistics.measures import SEVERAL_SCENES, Measures
from pixel_adapt.methods.camera.statistics.texture import ImageTexture, texture_measures
from pixel_adapt.methods.camera.statistics.tone import ToneStatistics
from pixel_adapt.metrics.image_samples import Crops, ImageSample, count_scenes
from pixel_adapt.runtime.threads import map_in_threads

QUICK_IMAGES = 10
FEW_SCENES = 30  # in both sets together
IMAGINED_SCENES = 16
# Other scenes differ in direction, focus, light, colour and grain. A few images do not show that, so it is simulated.
OTHER_SCENE = (
    "motion:0..0..2..6,wobble=90+blur:0..0.3..0.7..1.1..1.6..4+gamma:0.6..1..1.6+vignette:0..0..0.4+gradient:-1.2..1.2+exposure:-2..1+"
    "noise:0..0.5..1..3,grain=0.7+chroma:0.4..1..1.8+warmth:-0.35..0.35"
)
OTHER_TINT = 0.08  # σ of green's log gain

Stages = tuple[Stage, ...]


class Simulation(ABC):
    target: Measures

    def __init__(
        self, source: Sequence[ImageSample], target: Sequence[ImageSample], on_trial: Callable[[], None]
    ) -> None:
        self.source, self._on_trial = source, on_trial
        scenes = count_scenes(target)
        self.has_few_scenes, self.has_several_scenes = len(source) + scenes < FEW_SCENES, scenes >= SEVERAL_SCENES
        self._known: dict[object, Measures] = {}

    def measures(self, stages: Stages, quick: bool = False, draw: int = 0) -> Measures:
        """`quick` ones serve only for differences between each other. Another `draw` has other noise."""
        key = (stages, quick, draw if any(stage.is_random for stage in stages) else 0)
        if key not in self._known:
            self._known[key] = self.simulate(*key)
            self._on_trial()
        return self._known[key]

    @abstractmethod
    def simulate(
        self, stages: Stages, quick: bool, draw: int, scene: Callable[[int], Stages] = lambda _: ()
    ) -> Measures:
        """`scene` gives the stages that change each source image first."""

    def imagined_scenes(self, stages: Stages) -> dict[str, np.ndarray]:
        """How the statistics would change in other scenes."""
        rng, other, before = np.random.default_rng(0), parse_spec(OTHER_SCENE).stages, self.measures(stages, True)
        count = len(next(iter(before.values())).rows)
        trials = []
        for _ in range(-(-IMAGINED_SCENES // count)):
            tints = [Warmth(0, green=rng.normal(0, OTHER_TINT)) for _ in range(count)]
            scenes = [(*(stage.at(rng.random()) for stage in other), tint) for tint in tints]
            trials.append(self.simulate(stages, True, 0, scenes.__getitem__))
        return {name: np.vstack([one[name].rows - group.rows for one in trials]) for name, group in before.items()}


class ToneSimulation(Simulation):
    def __init__(
        self, source: Sequence[ImageSample], target: Sequence[ImageSample], on_trial: Callable[[], None]
    ) -> None:
        super().__init__(source, target, on_trial)
        self._statistics, theirs = ToneStatistics(source), ToneStatistics(target)
        self.target = theirs.measures(theirs.thumbnails)

    def measures(self, stages: Stages, quick: bool = False, draw: int = 0) -> Measures:
        return super().measures(stages)  # thumbnails are quick anyway, and show no noise

    def simulate(
        self, stages: Stages, quick: bool, draw: int, scene: Callable[[int], Stages] = lambda _: ()
    ) -> Measures:
        thumbnails = self._statistics.thumbnails
        return self._statistics.measures(
            [on_thumbnail((*scene(n), *stages), one, n) for n, one in enumerate(thumbnails)]
        )


class TextureSimulation(Simulation):
    def __init__(
        self,
        source: Sequence[ImageSample],
        target: Sequence[ImageSample],
        on_trial: Callable[[], None],
        seed: int,
        extras: Collection[str] = (),
    ) -> None:
        super().__init__(source, target, on_trial)
        self._seed, self._extras, self._images = seed, extras, dict[object, ImageTexture]()
        textures = list(map_in_threads(lambda sample: ImageTexture.of(sample.patches, extras), target))
        self.target = texture_measures(textures, [sample.scene for sample in target])

    def simulate(
        self, stages: Stages, quick: bool, draw: int, scene: Callable[[int], Stages] = lambda _: ()
    ) -> Measures:
        stages = tuple(stage.approximation() for stage in stages) if quick else stages

        def texture(index: int) -> ImageTexture:
            if (key := (scene(index), stages, draw, index)) not in self._images:
                patches = self.source[index].patches
                for part in filter(None, key[:2]):
                    patches = on_crops(part, patches, index, self._seed + draw)
                self._images[key] = ImageTexture.of(patches, self._extras)
            return self._images[key]

        indices = range(len(self.source))[: QUICK_IMAGES if quick else None]
        return texture_measures(list(map_in_threads(texture, indices)), indices)


def on_thumbnail(stages: Stages, thumbnail: np.ndarray, index: int) -> np.ndarray:
    for stage in [_drawn(stage, index).for_frame(thumbnail) for stage in stages]:
        thumbnail = stage.on_thumbnail(thumbnail)
    return thumbnail


def on_crops(stages: Stages, crops: Crops, index: int, seed: int) -> Crops:
    """A stage's draws depend on the image's index, and not on which other stages there are."""
    seeded = [(_drawn(stage, index).for_frame(crops.frame), _seed(seed, index, stage.name)) for stage in stages]
    # Some codecs spread their error over a whole frame, so they get all its crops at once.
    is_last = bool(stages) and isinstance(stages[-1], Codec) and not isinstance(stages[0], Scale)
    codec = seeded.pop()[0] if is_last else None
    pixels = [apply_stages(crop, seeded, at) for crop, at in zip(crops.pixels, crops.positions, strict=True)]
    if codec:
        stack = np.vstack(pixels)
        pixels = np.split(codec(stack, 0, CropPosition.whole(stack)), len(pixels))
    return replace(crops, pixels=pixels)


@lru_cache(4096)
def _drawn(stage: Stage, index: int) -> Stage:
    """Irrational steps spread each stage's draws evenly over any first few images, and unlike any other stage's."""
    return stage.at((0.5 + index * (stage.order + 0.618) ** 0.5 * 7.1) % 1) if stage.varies else stage


_seed = lru_cache(4096)(seed_for)
