"""Fit a camera: detect its codec, then search for its tone and for its texture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.chain import Chain
from pixel_adapt.adapters.mixture import mix
from pixel_adapt.adapters.stages.base import Stage
from pixel_adapt.adapters.stages.registry import STAGES
from pixel_adapt.adapters.stages.scale import Scale
from pixel_adapt.methods.camera.clusters import clusters
from pixel_adapt.methods.camera.codecs.detection import CODECS, Detection, detect_codec, is_in_source
from pixel_adapt.methods.camera.effort import with_least_effort
from pixel_adapt.methods.camera.frame_differences import with_flat_patches
from pixel_adapt.methods.camera.search import Search
from pixel_adapt.methods.camera.selection import is_explained, pruned, select
from pixel_adapt.methods.camera.simulation import Stages, TextureSimulation, ToneSimulation
from pixel_adapt.methods.camera.space import Candidate, Point, Space
from pixel_adapt.methods.camera.statistics.measures import SEVERAL_SCENES
from pixel_adapt.methods.task import FitTask
from pixel_adapt.metrics.image_samples import PATCH_PIXELS, ImageSample, count_scenes, sample_images
from pixel_adapt.metrics.resolution import Resolution, ResolutionSettings
from pixel_adapt.runtime import console
from pixel_adapt.runtime.threads import libraries_on_one_thread

TYPICAL_TRIALS = 400
TEXTURE_IMAGES = 32
AFFORDABLE_COST = 60  # of a codec, in ms a megapixel. A slower one gets fewer patches, down to half of them.
MIN_SCENERY_SHARE = 0.05
OTHER_KIND = (4, 15)  # misfits of tone between which the sets' scenes go from alike to unrelated

Samples = Sequence[ImageSample]
Kinds = Sequence[type[Stage]]


@dataclass(frozen=True)
class SampledSets:
    source: list[ImageSample]
    """One for each scene."""
    target: list[ImageSample]
    resolution: Resolution

    @classmethod
    def read(cls, task: FitTask) -> "SampledSets":
        resolution = Resolution.of(task.source, task.target, task.settings({"default": ResolutionSettings()}))
        source = sample_images(task.source, "source", task.seed, None, resolution.source_scale)
        target = sample_images(task.target, "target", task.seed, task.target_region, resolution.target_scale)
        return cls(list({sample.scene: sample for sample in source}.values()), target, resolution)


@dataclass(frozen=True)
class Camera:
    """One of the target's cameras, at the size at which the sets are compared."""

    stages: Stages
    target: list[ImageSample]
    scenery_share: float
    """The probability that the change in tone is the scenery's, and not the camera's."""
    is_explained: bool
    """Whether chance accounts for all that still differs."""

    @property
    def without_tone(self) -> Stages:
        return tuple(stage for stage in self.stages if not stage.is_tone)


def fit_camera(task: FitTask) -> Adapter:
    sets = SampledSets.read(task)
    return as_adapter(find_cameras(sets.source, sets.target, task.seed), sets)


def find_cameras(
    source: Samples, target: Samples, seed: int, is_wanted: Callable[[type[Stage]], bool] = lambda _: True
) -> list[Camera]:
    """`is_wanted` tells which stages to search for. A codec that is detected needs no place among them."""
    kinds = [kind for kind in STAGES.values() if kind.terms and is_wanted(kind)]
    parts = clusters(source, target) if any(kind.is_tone for kind in kinds) else [list(target)]
    with libraries_on_one_thread(), console.progress("Fitting the camera", TYPICAL_TRIALS * len(parts)) as advance:
        return [_find_camera(source, part, seed, kinds, advance) for part in parts]


def as_adapter(cameras: Sequence[Camera], sets: SampledSets) -> Adapter:
    """Where tone may be scenery, it draws from both explanations."""
    adapter = mix(
        (as_chain(stages, sets.resolution), share * len(camera.target))
        for camera in cameras
        for stages, share in ((camera.stages, 1 - camera.scenery_share), (camera.without_tone, camera.scenery_share))
    )
    adapter.fitting = {
        "source_images_read": len(sets.source),
        "target_images_read": len(sets.target),
        "target_scenes": count_scenes(sets.target),
        **sets.resolution.summary(),
    }
    return adapter


def as_chain(stages: Stages, resolution: Resolution) -> Chain:
    """For source images at their own size."""
    if not stages or resolution.source_scale == 1:
        return Chain(stages)
    own, rest = (stages[0].level, stages[1:]) if isinstance(stages[0], Scale) else (1, stages)
    return Chain([Scale(round(resolution.source_scale * own, 3)), *rest])


def _find_camera(source: Samples, target: Samples, seed: int, kinds: Kinds, on_trial: Callable[[], None]) -> Camera:
    has_several = count_scenes(target) >= SEVERAL_SCENES
    searched = [Candidate(kind) for kind in kinds if kind not in CODECS and (has_several or not kind.follows_scene)]
    tone_candidates = [candidate for candidate in searched if candidate.kind.is_tone]
    tone = Search(ToneSimulation(source, target, on_trial), Space(tone_candidates))
    tone_point = select(tone)
    # No camera reaches a scene's layout, so what its tone leaves unexplained tells how unlike the scenes are.
    other_kind = float(np.interp(tone.misfit(tone_point), OTHER_KIND, (0, 1)))

    codec = detect_codec(target, source)
    candidates = [one for one in searched if not one.kind.is_tone] + _codec_candidates(codec, source, kinds)
    # A codec keeps more noise on texture than on a flat area, so there the differences would overstate it.
    frames = target if codec and codec.is_certain else with_flat_patches(target)
    ours, theirs = (_affordable(side, codec) for side in (source[:TEXTURE_IMAGES], frames))
    extras = {*codec.kind.statistics} if codec else set()
    space = Space(candidates, tone.space.stages(tone_point))
    texture = Search(TextureSimulation(ours, theirs, on_trial, seed, extras), space, other_kind)
    point = select(texture)
    if further := {name for stage in space.stages(point) for name in stage.statistics} - extras:
        texture = Search(TextureSimulation(ours, theirs, on_trial, seed, extras | further), space, other_kind)
        texture.imagine_scenes(point)
        point = texture.refine(point, steps=4)

    if tone_point:
        # Clipped noise changes the tone too, so that is fitted again behind the texture, and the texture behind it.
        tone.space = Space(tone_candidates, Space(candidates).stages(point))
        tone_point = pruned(tone, tone.refine(tone_point, steps=2))
        before, texture.space = texture.space, Space(candidates, Space(tone_candidates).stages(tone_point))
        point = point if before.fixed == texture.space.fixed else texture.refine(point, steps=1)
    stages = with_least_effort(texture.space.stages(point), source, seed)
    share = _scenery_share(tone, tone_point, len(source), target)
    return Camera(stages, list(target), share, is_explained(tone, tone_point) and is_explained(texture, point))


def _codec_candidates(found: Detection | None, source: Samples, kinds: Kinds) -> list[Candidate]:
    candidates = []
    if found:
        is_required = found.is_certain and not is_in_source(found, source)
        scale = (Scale(found.scale),) if found.scale != 1 else ()
        candidates.append(Candidate(found.kind, found.stage, found.options, is_required, scale))
    if not (found and found.is_certain):
        candidates += [Candidate(kind) for kind in CODECS if kind in kinds and not kind.is_detectable]
    return candidates


def _affordable(samples: Samples, codec: Detection | None) -> list[ImageSample]:
    """In the target too, since the statistics depend on the number of tiles."""
    share = np.clip(AFFORDABLE_COST / codec.kind.cost, 0.5, 1) if codec else 1
    counts = [round(share * PATCH_PIXELS / (sample.patches.pixels[0].size // 3)) for sample in samples]
    return [replace(sample, patches=sample.patches[:count]) for sample, count in zip(samples, counts, strict=True)]


def _scenery_share(tone: Search, point: Point, source_scenes: int, target: Samples) -> float:
    """How much the sets' tones overlap, unless enough scenes show that the chain explains their difference."""
    scenes = count_scenes(target)
    if not point or (tone.simulation.has_several_scenes and is_explained(tone, point)):
        return 0
    shift = tone.metric(point).change(tone.measures({}), tone.measures(point))
    in_scenes = np.linalg.norm(shift) * (1 / source_scenes + 1 / scenes) ** 0.5
    return share if (share := round(float(2 * ndtr(-in_scenes / 2)), 2)) >= MIN_SCENERY_SHARE else 0
