"""HEIF."""

from dataclasses import dataclass, replace

import numpy as np

from pixel_adapt.adapters.stages.codec import Codec, Recompression, SlowCodec, check_sides, encode_as
from pixel_adapt.io.settings import setting

X265_PRESETS = "ultrafast superfast veryfast faster fast medium slow slower veryslow placebo".split()  # noqa: SIM905


@dataclass(frozen=True)
class Heif(SlowCodec):
    """HEVC intra coding with 4:2:0 chroma; the level is the fixed quantisation parameter."""

    effort: int = setting(6, 0, 9)
    """x265's preset, from ultrafast to placebo."""

    name = "heif"
    wording = "HEIF QP {}"
    limits = (0, 51)
    whole_levels = True
    cost = 250
    formats = ("HEIF",)
    recompression = Recompression(range(19, 52, 4), range(22, 45, 2), fine_step=1, false_dip=2)

    @classmethod
    def for_detection(cls, level: int) -> "Heif":
        return cls(level, effort=4)

    def approximation(self) -> "Heif":
        return replace(self, effort=0)

    faster = approximation

    def is_as_coarse_as(self, other: Codec) -> bool:
        return self.at(0.5).level >= other.at(0.5).level - 3

    def details(self) -> list[str]:
        return [f"x265's {X265_PRESETS[self.effort]} preset"] if self.options() else []

    def encode(self, image: np.ndarray) -> bytes:
        check_sides(image, "HEIF", 16384)
        # By default x265 codes an intra frame about 3 QP finer than it is asked to.
        settings = {"x265:qp": str(self.level), "x265:ipratio": "1", "x265:pools": "none", "x265:frame-threads": "1"}
        return encode_as(image, "HEIF", chroma=420, enc_params=settings | {"preset": X265_PRESETS[self.effort]})
