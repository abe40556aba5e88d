"""Fit a camera: measure what shows directly, search for the rest, and keep what the data supports."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pixel_adapt.adapters.chain import Chain
from pixel_adapt.adapters.stages.codecs import Heif, Jpeg, Jpeg2000
from pixel_adapt.adapters.stages.processing import Scale
from pixel_adapt.methods.camera.coding import Coding, find_coding
from pixel_adapt.methods.camera.effort import with_least_effort
from pixel_adapt.methods.camera.fringes import calibrated, find_fringe
from pixel_adapt.methods.camera.gains import gain_quantiles
from pixel_adapt.methods.camera.jpeg_tables import find_jpeg
from pixel_adapt.methods.camera.recoding import Recoder
from pixel_adapt.methods.camera.search import Search
from pixel_adapt.methods.camera.selection import SIGNIFICANT, plain_guess, with_extras, without_needless_stages
from pixel_adapt.methods.camera.shading import find_color, find_vignette
from pixel_adapt.methods.camera.signature import Measures, Spectra
from pixel_adapt.methods.camera.simulation import Simulation
from pixel_adapt.methods.camera.unknowns import Knowns
from pixel_adapt.methods.task import FitTask
from pixel_adapt.metrics.gap import texture
from pixel_adapt.metrics.image_samples import ImageSample, sample_images
from pixel_adapt.metrics.resolution import Resolution, ResolutionSettings
from pixel_adapt.runtime import console
from pixel_adapt.runtime.threads import libraries_on_one_thread, map_in_threads

TYPICAL_TRIALS = 400
ROUGH = 12  # levels between neighbouring pixels. x265 takes three times as long on such noise.
WIDER_GAP = 1.2
PIXELS_FOR_SLOW_CODECS = {Heif.name: 3_300_000, Jpeg2000.name: 4_200_000}


def fit_camera(task: FitTask) -> Chain:
    sizes = Resolution.of(task.source, task.target, task.settings({"default": ResolutionSettings()}))
    with libraries_on_one_thread(), console.progress("Fitting the camera", TYPICAL_TRIALS) as advance:
        source = sample_images(task.source, "source", task.seed, None, sizes.source_scale)
        target = sample_images(task.target, "target", task.seed, task.target_region, sizes.target_scale)
        coding = find_coding(target, source)
        inherited = find_coding(source, source) if _may_be_inherited(coding, source) else Coding()
        vignette = find_vignette(source, target)
        knowns = Knowns(coding, find_fringe(source, target), vignette, find_color(source, target, vignette))
        options = [replace(knowns, coding=Coding()), knowns] if coding.may_come_from(inherited) else [knowns]
        camera = _best_chain(*_affordable(coding, source, target), options, task.seed, advance)
    if camera.stages and sizes.source_scale != 1:
        rest = [stage for stage in camera.stages if not isinstance(stage, Scale)]
        camera = Chain(
            [Scale(round(sizes.source_scale * (coding.scale if len(rest) < len(camera.stages) else 1), 3)), *rest]
        )
    camera.fitting = {
        "source_images_read": len(source),
        "target_images_read": len(target),
        "source_codec": inherited.codec and inherited.codec.describe(),
        **sizes.summary(),
    }
    return camera


def _may_be_inherited(coding: Coding, source: Sequence[ImageSample]) -> bool:
    """Whether the source's own codec is worth the search."""
    if isinstance(coding.codec, Jpeg):
        return coding.level_is_known and find_jpeg(source, Recoder(source)) is not None
    return coding.codec is not None


def _affordable(
    coding: Coding, source: list[ImageSample], target: list[ImageSample]
) -> tuple[list[ImageSample], list[ImageSample]]:
    """Fewer crops where the codec is slow; in the target too, since a signature depends on their number."""
    pixels = sum(crop.size // 3 for sample in source for crop in sample.crops)
    share = PIXELS_FOR_SLOW_CODECS.get(coding.codec.name if coding.codec else "", pixels) / pixels
    if isinstance(coding.codec, Heif) and _roughness(target) > ROUGH:
        share /= 2

    def fewer(sample: ImageSample) -> ImageSample:
        count = max(1, round(share * len(sample.crops)))
        return replace(sample, crops=sample.crops[:count], positions=sample.positions[:count])

    return list(map(fewer, source)), list(map(fewer, target))


def _roughness(samples: list[ImageSample]) -> float:
    return float(np.median([np.abs(np.diff(sample.crops[0][..., 1].astype(int))).mean() for sample in samples]))


def _best_chain(
    source: list[ImageSample], target: list[ImageSample], options: list[Knowns], seed: int, on_trial: Callable[[], None]
) -> Chain:
    """`options` has the chain without a codec first, if the source may have brought it along."""
    wavelets = isinstance(options[-1].coding.codec, Jpeg2000)
    simulation = Simulation(source, seed, on_trial, wavelets)
    measures = Measures.of(
        list(map_in_threads(lambda sample: Spectra.of(sample.crops, sample.positions, wavelets), target))
    )
    searches = [Search(simulation, measures, knowns) for knowns in options]
    guesses = [plain_guess(search) for search in searches]
    first, last = (searches[n].measures(guesses[n]) for n in (0, -1))
    best = -1 if searches[0].gain(last, first) > 2 * SIGNIFICANT else 0
    search, guess = searches[best], guesses[best]
    if fringe := search.knowns.fringe:
        search.knowns = replace(search.knowns, fringe=calibrated(fringe, search.knowns.chain(guess), simulation))
    # JPEG 2000 keeps or erases noise image by image, which looks like several gains.
    if "jpeg2000" not in guess and len(gains := gain_quantiles(search, guess)) > 1:
        search.knowns = replace(search.knowns, gains=gains)
        guess = search.refine(guess)
    plain, guess = guess, without_needless_stages(search, guess)
    if full := with_extras(search, plain, guess):
        chains = [search.knowns.chain(one) for one in (guess, full)]
        if search.has_single_scenes or not _widens_gap(simulation, target, *chains):
            guess = without_needless_stages(search, full)
    if not guess and searches[0].gain(search.measures({}), searches[0].measures({})) < SIGNIFICANT:
        search = searches[0]
    return with_least_effort(search.knowns.chain(guess), simulation)


def _widens_gap(simulation: Simulation, target: list[ImageSample], simple: Chain, full: Chain) -> bool:
    """Under a camera that no chain explains, extras can match a few measures at the cost of everything else."""
    textures = [texture(sample.crops) for sample in target]
    return simulation.gap(full, textures) >= WIDER_GAP * simulation.gap(simple, textures)
