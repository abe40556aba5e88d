"""Finding a set's JPEG: its tables and subsampling, from its headers or its pixels."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from pixel_adapt.adapters.stages.jpeg import SUBSAMPLINGS, Jpeg, standard_tables
from pixel_adapt.methods.camera.codecs import lattice
from pixel_adapt.methods.camera.codecs.levels import level_quantiles
from pixel_adapt.methods.camera.codecs.recompression import Recompressor, through
from pixel_adapt.metrics.image_samples import ImageSample
from pixel_adapt.runtime.threads import map_in_threads

STANDARD_SHARE = 0.9  # of the evidence for any table, which a standard one must reach
EARLIER_AND_COARSER = 2.0  # pixels overrule a header whose steps are this many times finer
CHROMA_IMAGES = 16


def find_jpeg(samples: Sequence[ImageSample], recompressor: Recompressor) -> Jpeg | None:
    """Some other codecs leave a lattice too, so a result from pixels must still be confirmed."""
    stated, seen = stated_jpeg(samples), _from_pixels(samples, recompressor)
    if stated and not (seen and _coarseness(seen) > EARLIER_AND_COARSER * _coarseness(stated)):
        return stated
    return seen


def stated_jpeg(samples: Sequence[ImageSample]) -> Jpeg | None:
    headers = [sample.header for sample in samples if sample.header and sample.header.tables]
    if 2 * len(headers) < len(samples):
        return None
    subsampling = Counter(header.subsampling for header in headers).most_common(1)[0][0]
    qualities = {tuple(table): quality for quality, table in enumerate(standard_tables().tolist(), 1)}
    standard = [qualities[header.tables] for header in headers if header.tables in qualities]
    if 2 * len(standard) >= len(headers):
        return Jpeg(level_quantiles(standard), subsampling)
    common = Counter(header.tables for header in headers).most_common(1)[0][0]
    # libjpeg's rule from a factor on the steps to a quality
    factors = np.array([np.sum(header.tables[:64]) / np.sum(common[:64]) for header in headers])
    scaled = np.where(factors > 1, 50 / factors, 100 - 50 * factors).round().clip(1, 100)
    return Jpeg(level_quantiles(scaled), subsampling, common)


def _from_pixels(samples: Sequence[ImageSample], recompressor: Recompressor) -> Jpeg | None:
    evidence = [lattice.luma_evidence(samples[0].crops.pixels)]  # before any thread, since it makes the tables
    evidence += map_in_threads(lambda sample: lattice.luma_evidence(sample.crops.pixels), samples[1:])
    by_quality = np.stack([lattice.evidence_by_quality(one) for one in evidence])
    standard, any_table = by_quality.max(axis=1), lattice.evidence_for_any_table(np.sum(evidence, axis=0))
    coded = standard > lattice.MIN_EVIDENCE
    if coded.mean() >= 0.5 and standard[coded].sum() > STANDARD_SHARE * any_table:
        common = by_quality[coded].sum(axis=0).argmax()
        # Neighbouring qualities share most steps, and an image with little detail cannot tell them apart.
        agrees = by_quality[coded, common] > STANDARD_SHARE * standard[coded]
        qualities = level_quantiles(np.where(agrees, common, by_quality[coded].argmax(axis=1)) + 1)
        options = [Jpeg(qualities, subsampling) for subsampling in SUBSAMPLINGS]
        return options[
            np.argmin(np.mean([recompression_ratios(option, recompressor, True) for option in options], axis=1))
        ]
    if any_table < lattice.MIN_EVIDENCE * len(samples):
        return None
    crops = [crop for sample in samples[:CHROMA_IMAGES] for crop in sample.crops.pixels]
    chroma = {subsampling: lattice.chroma_evidence(crops, subsampling) for subsampling in SUBSAMPLINGS}
    subsampling = max(chroma, key=lambda option: chroma[option].max(axis=1).sum())
    return Jpeg(
        50, subsampling, (*lattice.best_table(np.sum(evidence, axis=0)), *lattice.best_table(chroma[subsampling]))
    )


def recompression_ratios(jpeg: Jpeg, recompressor: Recompressor, chroma: bool = False) -> np.ndarray:
    """Each image's, at the quality that suits it best."""
    stages = {jpeg.at(share) for share in np.linspace(0, 1, 17)}
    return np.min([recompressor.ratios(through(stage), chroma) for stage in stages], axis=0)


def _coarseness(jpeg: Jpeg) -> float:
    steps = standard_tables()[:, :64].mean(axis=1)
    return steps[jpeg.at(0.5).level - 1] * (np.mean(jpeg.tables[:64]) / steps[49] if jpeg.tables else 1)
