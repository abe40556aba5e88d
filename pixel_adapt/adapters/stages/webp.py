"""WebP."""

import numpy as np

from pixel_adapt.adapters.stages.codec import Codec, Recompression, SlowCodec, check_sides, encode_as


class Webp(SlowCodec):
    """Lossy WebP; the level is libwebp's quality."""

    name = "webp"
    wording = "WebP quality {}"
    limits = (0, 100)
    whole_levels = True
    codes_crops_alike = True
    cost = 90
    formats = ("WEBP",)
    recompression = Recompression(range(2, 100, 10), range(40, 98, 3), fine_step=2)

    def is_as_coarse_as(self, other: Codec) -> bool:
        return self.at(0.5).level <= other.at(0.5).level + 10

    def encode(self, image: np.ndarray) -> bytes:
        check_sides(image, "WebP", 16383)
        return encode_as(image, "WEBP", quality=self.level)
