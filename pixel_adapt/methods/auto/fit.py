"""A fitted camera, with `color-plus` for its tone if the scenes are like skies."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.chain import Chain
from pixel_adapt.adapters.color.base import ColorAdapter
from pixel_adapt.adapters.color.lut import ColorLut
from pixel_adapt.adapters.color.lut_kernels import apply_lut
from pixel_adapt.adapters.sequence import Sequence as InSequence
from pixel_adapt.adapters.stages.base import Stage
from pixel_adapt.adapters.stages.codec import Codec
from pixel_adapt.adapters.stages.fringe import Fringe
from pixel_adapt.errors import InputError
from pixel_adapt.methods.auto.scenery import mix_two_colors
from pixel_adapt.methods.auto.verdict import Gaps, verdict
from pixel_adapt.methods.camera.fit import Camera, SampledSets, as_adapter, find_cameras
from pixel_adapt.methods.camera.simulation import on_crops, on_thumbnail
from pixel_adapt.methods.color.color_plus import fit_color_plus
from pixel_adapt.methods.task import FitTask
from pixel_adapt.metrics.image_samples import ImageSample, count_scenes
from pixel_adapt.metrics.set_statistics import MAX_IMAGES, SetStatistics
from pixel_adapt.runtime.threads import libraries_on_one_thread, map_in_threads


@libraries_on_one_thread()
def fit_auto(task: FitTask) -> Adapter:
    if task.distributed:
        raise InputError("The auto method runs in one process. Start it without torchrun, or choose a learned method.")
    sets = SampledSets.read(task)
    source, target = (SetStatistics.of(side[:MAX_IMAGES]) for side in (sets.source, sets.target))
    before, samples, color = Gaps.between(source, target), sets.source, None
    # Cloud cover varies so much that it can hide a gap in colour, so any clear gap counts.
    if before.is_clear and mix_two_colors(sets.source, sets.target):
        color = fit_color_plus(replace(task, changes={}))
        samples = [_recolored(sample, color, index) for index, sample in enumerate(samples)]
    cameras = find_cameras(samples, sets.target, task.seed, lambda kind: not color or _keeps_colors(kind))
    after = Gaps.between(_through(cameras, samples), target)

    cleaner, is_explained = None, all(camera.is_explained for camera in cameras)
    if after.texture.is_clear and not is_explained:
        (backward,) = find_cameras(sets.target, samples, task.seed, _degrades)
        reversed_gap = _through([backward], sets.target).texture_gap(source)
        if backward.stages and not reversed_gap.is_clear and reversed_gap.size < after.texture.size / 2:
            cleaner = Chain(backward.stages).describe()
        toned = [replace(one, stages=tuple(stage for stage in one.stages if stage.is_tone)) for one in cameras]
        # Under a camera that no chain explains, a chain can match a few statistics at the cost of all others.
        if (without := Gaps.between(_through(toned, samples), target)).texture.size < after.texture.size or cleaner:
            cameras, after = toned, without

    camera = as_adapter(cameras, sets)
    has_stages = any(one.stages for one in cameras)
    adapter = camera if color is None else InSequence([color, camera]) if has_stages else color
    scenes = count_scenes(sets.target)
    result = verdict(before, after, is_explained, has_stages or color is not None, scenes, cleaner)
    adapter.fitting = {**(camera.fitting or {}), **((color and color.fitting) or {}), **result}
    return adapter


def _keeps_colors(kind: type[Stage]) -> bool:
    """Where colour tells the classes apart, the scenes' own shading reads as a lens's fringes."""
    return not kind.is_tone and kind is not Fringe


def _degrades(kind: type[Stage]) -> bool:
    return kind.terms[0].is_common and not kind.is_tone and not issubclass(kind, Codec)


def _recolored(sample: ImageSample, color: ColorAdapter, seed: int) -> ImageSample:
    lut = color.lut_for(sample.thumbnail, seed)
    crops, patches = (
        replace(part, pixels=[apply_lut(crop, ColorLut(lut.table)) for crop in part.pixels])
        for part in (sample.crops, sample.patches)
    )
    return replace(sample, crops=crops, patches=patches, thumbnail=apply_lut(sample.thumbnail, lut))


def _through(cameras: Sequence[Camera], samples: Sequence[ImageSample]) -> SetStatistics:
    """Each camera takes its share of the images."""
    samples, ends = samples[:MAX_IMAGES], np.cumsum([len(camera.target) for camera in cameras])

    def taken(index: int) -> ImageSample:
        sample, stages = samples[index], cameras[np.searchsorted(ends, ends[-1] * (index + 0.5) / len(samples))].stages
        crops, thumbnail = on_crops(stages, sample.crops, index, 2), on_thumbnail(stages, sample.thumbnail, index)
        return replace(sample, crops=crops, thumbnail=thumbnail)

    return SetStatistics.of(map_in_threads(taken, range(len(samples))))
