"""Fit a camera: read the JPEG quality off the pixels, search for blur and noise, keep what the data supports."""

import numpy as np
from threadpoolctl import threadpool_limits

from pixel_adapt import console
from pixel_adapt.distortions.chain import Chain
from pixel_adapt.methods import FitTask
from pixel_adapt.methods.camera.crops import sample_crops
from pixel_adapt.methods.camera.lattice import jpeg_quality
from pixel_adapt.methods.camera.moments import Yardstick
from pixel_adapt.methods.camera.search import UNKNOWNS, Levels, Search
from pixel_adapt.methods.camera.spectra import signature
from pixel_adapt.parallel import map_in_threads

# A stage must lower the χ² by this much, or by more where the scenes differ beyond chance.
SIGNIFICANT = 4.0
FAINT = 1.2  # a level within this factor of the lowest counts as none
BEYOND_DOUBT = 200.0  # the other stage could not make up for this much
# Blur and noise leave a source's lattice in place, within this many quality steps.
INHERITED_QUALITY_RANGE = 10
TYPICAL_TRIALS = 60


def fit_camera(task: FitTask) -> Chain:
    task.settings({"default": None})
    # The work is spread over images, and more threads inside each small product only get in the way.
    with threadpool_limits(1):
        source = sample_crops(task.source, "source", task.seed)
        target = sample_crops(task.target, "target", task.seed, task.target_region)
        source_quality, quality = jpeg_quality(source), jpeg_quality(target)
        may_be_inherited = source_quality and quality and quality >= source_quality - INHERITED_QUALITY_RANGE
        qualities = [None, quality] if may_be_inherited else [quality]
        signatures = np.stack(list(map_in_threads(signature, target)))
        with console.progress("Fitting the camera", TYPICAL_TRIALS * len(qualities)) as advance:
            searches = [Search(source, signatures, quality, task.seed, advance) for quality in qualities]
            search, levels = _simplest([(search, _supported_levels(search)) for search in searches])
    is_same_camera = quality == source_quality and not any(levels)
    camera = Chain([]) if is_same_camera else search.chain([float(f"{level:.3g}") for level in levels])
    camera.fitting = {
        "source_images_read": len(source),
        "target_images_read": len(target),
        "source_jpeg_quality": source_quality,
    }
    return camera


def _supported_levels(search: Search) -> Levels:
    """The best levels, with 0 for each stage that the target does not clearly have."""
    levels = search.refine(search.rough_start())
    if (elsewhere := search.rescan(levels)) != levels:
        levels = search.refine(elsewhere)
    for index in np.argsort([level / unknown.lowest for level, unknown in zip(levels, UNKNOWNS, strict=True)]):
        fitted, without = search.signatures(levels, redrawn=True), (*levels[:index], 0.0, *levels[index + 1 :])
        if _gain(fitted, search.signatures(without), search.target) > BEYOND_DOUBT:
            continue
        without = search.refine(without, search.yardstick(levels))
        is_faint = levels[index] < FAINT * UNKNOWNS[index].lowest
        if is_faint or _gain(fitted, search.signatures(without, redrawn=True), search.target) < SIGNIFICANT:
            levels = without
    return levels


def _gain(simulated: np.ndarray, rival: np.ndarray, target: np.ndarray) -> float:
    """How much better `simulated` fits than `rival`, in χ² scaled by what it leaves unexplained.

    A yardstick flatters the signatures that it was made from, so each side's is tried.
    """
    gains = []
    for yardstick in (Yardstick.between(simulated, target), Yardstick.between(rival, target)):
        misfit = yardstick.misfit(simulated)
        gains.append((yardstick.misfit(rival) - misfit) / max(1, misfit / target.shape[1]))
    return min(gains)


def _simplest(candidates: list[tuple[Search, Levels]]) -> tuple[Search, Levels]:
    """The first candidate, unless the last one fits clearly better."""
    first, last = (search.signatures(levels) for search, levels in (candidates[0], candidates[-1]))
    return candidates[-1 if _gain(last, first, candidates[0][0].target) > SIGNIFICANT else 0]
