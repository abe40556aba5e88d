"""Which codec a set of images last went through, and at which level."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pixel_adapt.adapters.stages.codec import Codec, Recompression
from pixel_adapt.adapters.stages.jpeg import Jpeg
from pixel_adapt.adapters.stages.registry import STAGES
from pixel_adapt.methods.camera.codecs.block_grid import coding_scale, realigned, shows_blocks
from pixel_adapt.methods.camera.codecs.jpeg_tables import find_jpeg, recompression_ratios, stated_jpeg
from pixel_adapt.methods.camera.codecs.levels import level_quantiles
from pixel_adapt.methods.camera.codecs.recompression import Recompressor, through
from pixel_adapt.metrics.image_samples import ImageSample
from pixel_adapt.runtime.threads import map_in_threads

# Typical ratios of the error on the grid to that off it
CERTAIN_JPEG, CERTAIN, LIKELY = 0.55, 0.77, 0.9
PROBED_IMAGES = 5
CODECS = [stage for stage in STAGES.values() if issubclass(stage, Codec)]


@dataclass(frozen=True)
class Detection:
    kind: type[Codec]
    stage: Codec | None = None
    """None if the level does not show, and must be searched for."""
    options: dict[str, Any] = field(default_factory=dict)
    is_certain: bool = True
    scale: float = 1
    """The size at which the codec worked, over the images' own."""


def detect_codec(samples: Sequence[ImageSample], source: Sequence[ImageSample]) -> Detection | None:
    formats = {sample.header and sample.header.format for sample in samples}
    named = [kind for kind in CODECS if formats <= set(kind.formats)]
    recompressor, found = Recompressor(samples), dict[float, Detection]()
    if not named or named == [Jpeg]:
        jpeg, ratio = _jpeg(samples, recompressor)
        if jpeg and (ratio < CERTAIN_JPEG or stated_jpeg(samples)):
            return Detection(Jpeg, jpeg)
        found |= {ratio: Detection(Jpeg, jpeg)} if jpeg else {}
    scans = {}
    for kind in sorted(named or CODECS, key=lambda kind: not kind.probes()):
        if min(found, default=1) < CERTAIN:
            break
        if kind.probes():
            found |= _probed(Recompressor(samples[:PROBED_IMAGES]), kind)
        elif kind.recompression and (named or shows_blocks(samples)):
            scans[kind] = _scan(recompressor, kind, kind.recompression.levels)
    found |= {np.median(scan, axis=1).min(): Detection(kind) for kind, scan in scans.items()}
    ratio = min(found, default=1)
    if ratio > CERTAIN and not named and (scale := coding_scale(samples, source)):
        return Detection(Jpeg, is_certain=False, scale=scale)
    if ratio >= LIKELY:
        return Detection(named[0]) if named and named[0].terms else _cropped_jpeg(samples) or _under_noise(samples)
    best = replace(found[ratio], is_certain=ratio < CERTAIN or bool(named))
    if best.kind.recompression:
        return replace(best, stage=_with_level(recompressor, best.kind, best.kind.recompression, scans[best.kind]))
    return best


def is_in_source(found: Detection, source: Sequence[ImageSample]) -> bool:
    """Whether the source has this much of the same codec already. Blur and noise leave its traces in place."""
    if found.kind is Jpeg:  # quicker than looking for every codec
        jpeg, ratio = _jpeg(source, Recompressor(source))
        own = Detection(Jpeg, jpeg) if jpeg and (ratio < LIKELY or stated_jpeg(source)) else None
    else:
        own = detect_codec(source, source)
    if not own or own.kind is not found.kind:
        return False
    return not (own.stage and found.stage) or own.stage.is_as_coarse_as(found.stage)


def _jpeg(samples: Sequence[ImageSample], recompressor: Recompressor) -> tuple[Jpeg | None, float]:
    jpeg = find_jpeg(samples, recompressor)
    return jpeg, float(np.median(recompression_ratios(jpeg, recompressor))) if jpeg else 1


def _probed(recompressor: Recompressor, kind: type[Codec]) -> dict[float, Detection]:
    """Only a certain result counts, since a Bayer pattern also gives a faint dip."""
    options, trips = zip(*kind.probes(), strict=True)
    errors = np.array([list(map(recompressor.losses, variant)) for variant in trips])
    on_grid, ratio = np.median(errors[:, :, 0], axis=2), np.median(errors[:, :, 0] / errors[:, :, 1], axis=2).min()
    # All variants dip on the grid. At some rate, the right one has a far smaller error than the others.
    best = (on_grid / np.median(on_grid, axis=0)).min(axis=1).argmin()
    return {ratio: Detection(kind, None, options[best])} if ratio < CERTAIN else {}


def _scan(recompressor: Recompressor, kind: type[Codec], levels: Sequence[int]) -> np.ndarray:
    """Levels×images."""
    return np.stack(list(map_in_threads(lambda level: recompressor.ratios(through(kind.for_detection(level))), levels)))


def _with_level(recompressor: Recompressor, kind: type[Codec], how: Recompression, coarse: np.ndarray) -> Codec:
    low, high = np.quantile(np.array(how.levels)[coarse.argmin(axis=0)], [0.15, 0.85]).astype(int)
    beyond, highest = how.false_dip, kind.limits[1]
    levels = np.arange(max(low - how.levels.step, 0), high + how.levels.step + 3 * beyond + 1, how.fine_step)
    fine = np.log(_scan(recompressor, kind, levels.clip(max=highest).tolist()))
    if beyond:
        fine = 2 * fine[:-beyond] - (fine * (levels <= highest)[:, None])[beyond:]
    common = fine.mean(axis=1).argmin()
    # An image keeps a level of its own only where the common one shows less than half of its dip.
    is_own = (fine.min(axis=0) < np.log(LIKELY)) & (fine[common] > fine.min(axis=0) / 2)
    found = levels[np.where(is_own, fine.argmin(axis=0), common)].clip(max=highest)
    return kind(level_quantiles(found, tolerance=2 * how.fine_step, odd_share=0.4))


def _cropped_jpeg(samples: Sequence[ImageSample]) -> Detection | None:
    aligned = realigned(samples[:16])
    jpeg, ratio = _jpeg(aligned, Recompressor(aligned))
    if not jpeg or ratio > CERTAIN_JPEG:
        return None
    # Only the luma blocks are back on their grid, so the chroma's cannot be read.
    return Detection(Jpeg, replace(jpeg, subsampling=420, tables=jpeg.tables[:64] * 2))


def _under_noise(samples: Sequence[ImageSample]) -> Detection | None:
    """Strong noise hides a codec's blocks and narrows its dip. It also makes a few images enough to see that dip."""
    recompressor = Recompressor(samples[:3])
    for kind in sorted(CODECS, key=lambda kind: kind.cost):
        if not (how := kind.recompression):
            continue
        dips = np.median(_scan(recompressor, kind, how.noisy_levels), axis=1)
        if dips.min() < CERTAIN:
            if not how.false_dip:  # the coarsest level that dips is the true one
                return Detection(kind, kind(how.noisy_levels[np.argmax(dips < CERTAIN)]))
            return Detection(kind, _with_level(recompressor, kind, how, _scan(recompressor, kind, how.levels)))
    return None
