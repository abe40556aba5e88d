"""JPEG 2000."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pixel_adapt.adapters.stages.base import Stage
from pixel_adapt.adapters.stages.codec import Probe, SlowCodec, decode, encode_as
from pixel_adapt.adapters.stages.search_space import Parameter, Term
from pixel_adapt.io.settings import setting

ERROR_FLOOR = 10  # squared levels


@dataclass(frozen=True)
class Jpeg2000(SlowCodec):
    """Lossy JPEG 2000; the level is the PSNR in dB that the encoder aims for."""

    color_transform: int = setting(1, 0, 1)
    """0 codes red, green and blue apart, as Pillow does by default."""
    reversible: int = setting(0, 0, 1)
    """1 uses the 5/3 wavelet, as Pillow does by default, in place of the 9/7."""

    name = "jpeg2000"
    wording = "JPEG 2000 at {} dB"
    limits = (10, 60)
    cost = 250
    formats = ("JPEG2000",)
    statistics = ("wavelets",)
    # The codec keeps or erases noise by a fine margin, so the search is for its squared error over the noise's.
    terms = (Term((Parameter("level", 0.01, 100, (0.04, 0.2, 0.6, 1, 2, 6), 0.12),), is_common=True),)

    @classmethod
    def from_search(cls, values: Mapping[str, float], before: Sequence[Stage]) -> "Jpeg2000":
        error = values["level"] * cls.search_unit(before)
        return cls(round(float(np.clip(10 * math.log10(255**2 / error), *cls.limits)), 2))

    @classmethod
    def search_unit(cls, before: Sequence[Stage]) -> float:
        return sum(stage.noise_variance for stage in before) + ERROR_FLOOR

    @classmethod
    def probes(cls) -> list[Probe]:
        """At fixed rates. The stage aims at an error, so its own error would tell nothing."""

        def at_rate(variant: Jpeg2000, ratio: int, image: np.ndarray) -> np.ndarray:
            return decode(variant._encode(image, quality_layers=[ratio]))

        variants = [cls(33, transform, reversible) for transform, reversible in ((1, 0), (0, 1), (0, 0), (1, 1))]
        return [(one.options(), [partial(at_rate, one, ratio) for ratio in (3, 8, 30)]) for one in variants]

    def details(self) -> list[str]:
        wordings = {"color_transform": "no colour transform", "reversible": "5/3 wavelet"}
        return [wordings[name] for name in self.options()]

    def encode(self, image: np.ndarray) -> bytes:
        return self._encode(image, quality_mode="dB", quality_layers=[self.level])

    def _encode(self, image: np.ndarray, **quality: Any) -> bytes:
        return encode_as(image, "JPEG2000", irreversible=not self.reversible, mct=self.color_transform, **quality)
