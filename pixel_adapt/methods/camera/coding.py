"""Which codec a set of images last went through, and at which level."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pixel_adapt.adapters.stages.codecs import Codec, Heif, Jpeg, Jpeg2000, Webp
from pixel_adapt.methods.camera.block_grid import coding_scale, realigned, shows_blocks
from pixel_adapt.methods.camera.jpeg_tables import find_jpeg, recoding_ratios, stated_jpeg
from pixel_adapt.methods.camera.recoding import Recoder, jpeg2000_at_rate, through
from pixel_adapt.methods.camera.variety import level_quantiles
from pixel_adapt.metrics.image_samples import ImageSample
from pixel_adapt.runtime.threads import map_in_threads

# Typical ratios of the loss on the grid to that off it
CERTAIN_JPEG, CERTAIN, CODED = 0.55, 0.77, 0.9
COMPRESSIONS = (3, 8, 30)
SCANS: dict[type[Codec], range] = {Heif: range(19, 52, 4), Webp: range(2, 100, 10)}
NOISY_SCANS: dict[type[Codec], range] = {Webp: range(40, 98, 3), Heif: range(22, 45, 2)}
FINE_STEPS = {Heif: 1, Webp: 2}
FORMATS = {"HEIF": Heif, "WEBP": Webp, "JPEG2000": Jpeg2000}


@dataclass(frozen=True)
class Coding:
    codec: Codec | None = None
    level_is_known: bool = True
    scale: float = 1
    """The size at which the codec worked, over the images' own."""

    def may_come_from(self, source: "Coding") -> bool:
        """Whether the source has this much coding already. Blur and noise leave its traces in place."""
        if not (self.codec and source.codec and type(self.codec) is type(source.codec)):
            return False
        ours, theirs = self.codec.at(0.5), source.codec.at(0.5)
        if getattr(ours, "tables", ()) or getattr(theirs, "tables", ()):
            return True
        return ours.level <= theirs.level + 3 if isinstance(ours, Heif) else ours.level >= theirs.level - 10


def find_coding(samples: Sequence[ImageSample], source: Sequence[ImageSample]) -> Coding:
    recoder = Recoder(samples)
    ratios: dict[type[Codec] | None, float] = {None: CODED}
    if jpeg := find_jpeg(samples, recoder):
        ratios[Jpeg] = float(np.median(recoding_ratios(jpeg, recoder)))
        if ratios[Jpeg] < CERTAIN_JPEG or stated_jpeg(samples):
            return Coding(jpeg)
    named = {FORMATS.get(sample.header.format or "") if sample.header else None for sample in samples}
    kinds = named if None not in named else {Jpeg2000, *(SCANS if shows_blocks(samples) else ())}
    if Jpeg2000 in kinds:
        ratios[Jpeg2000] = _typical_dip(list(map_in_threads(recoder.ratios, map(jpeg2000_at_rate, COMPRESSIONS))))
        if ratios[Jpeg2000] < CERTAIN:
            kinds = set()
    scans = {kind: _scan(recoder, kind, levels) for kind, levels in SCANS.items() if kind in kinds}
    ratios |= {kind: _typical_dip(scan) for kind, scan in scans.items()}
    best = min(ratios, key=ratios.__getitem__)
    if ratios[best] > CERTAIN and (scale := coding_scale(samples, source)):
        return Coding(Jpeg(50), level_is_known=False, scale=scale)
    if best in scans:
        return Coding(_with_level(recoder, best, scans[best]))
    if best is Jpeg2000:
        return Coding(Jpeg2000(33), level_is_known=False)
    return Coding(jpeg if best is Jpeg else _cropped_jpeg(samples) or _under_noise(samples))


def _scan(recoder: Recoder, kind: type[Codec], levels: Sequence[int]) -> np.ndarray:
    """Levels×images."""
    return np.stack(
        list(
            map_in_threads(
                lambda level: recoder.ratios(through(Heif(level, effort=4) if kind is Heif else kind(level))), levels
            )
        )
    )


def _typical_dip(ratios: Sequence[np.ndarray] | np.ndarray) -> float:
    return float(np.median(ratios, axis=1).min())


def _with_level(recoder: Recoder, kind: type[Codec], coarse: np.ndarray) -> Codec:
    scan, fine_step = SCANS[kind], FINE_STEPS[kind]
    low, high = np.quantile(np.array(scan)[coarse.argmin(axis=0)], [0.15, 0.85]).astype(int)
    # HEVC's step doubles every 6 QP, and half the true step shows a dip too. Only past the true one does it vanish.
    beyond = 2 if kind is Heif else 0
    levels = np.arange(max(low - scan.step, 0), high + scan.step + 3 * beyond + 1, fine_step)
    fine = np.log(_scan(recoder, kind, levels.clip(max=kind.limits[1]).tolist()))
    if beyond:
        fine = 2 * fine[:-beyond] - (fine * (levels <= kind.limits[1])[:, None])[beyond:]
    common = fine.mean(axis=1).argmin()
    # An image keeps a level of its own only where the common one shows less than half of its dip.
    is_own = (fine.min(axis=0) < np.log(CODED)) & (fine[common] > fine.min(axis=0) / 2)
    found = levels[np.where(is_own, fine.argmin(axis=0), common)].clip(max=kind.limits[1])
    return kind(level_quantiles(found, tolerance=2 * fine_step, odd_share=0.4))


def _cropped_jpeg(samples: Sequence[ImageSample]) -> Jpeg | None:
    aligned = realigned(samples[:16])
    recoder = Recoder(aligned)
    jpeg = find_jpeg(aligned, recoder)
    if not jpeg or np.median(recoding_ratios(jpeg, recoder)) > CERTAIN_JPEG:
        return None
    # Only the luma blocks are back on their grid, so the chroma's cannot be read.
    return replace(jpeg, subsampling=420, tables=jpeg.tables[:64] * 2)


def _under_noise(samples: Sequence[ImageSample]) -> Codec | None:
    """Strong noise hides a codec's blocks and narrows its dip. It also makes a few images enough to see that dip."""
    recoder = Recoder(samples[:3])
    for kind, levels in NOISY_SCANS.items():
        dips = np.median(_scan(recoder, kind, levels), axis=1)
        if dips.min() < CERTAIN:
            # Half of the true step shows a dip too, and for WebP that is the higher quality.
            level = levels[np.argmax(dips < CERTAIN)]
            return kind(level) if kind is Webp else _with_level(recoder, kind, _scan(recoder, kind, SCANS[kind]))
    return None
