"""HEIF."""

import io
from dataclasses import dataclass, replace

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition
from pixel_adapt.adapters.stages.codec import Codec, Recompression, SlowCodec, check_sides, encode_as
from pixel_adapt.adapters.stages.h265 import fastest_options
from pixel_adapt.adapters.stages.video_codec import MIN_SIDE, decode_key_frame, encode_key_frame
from pixel_adapt.io.settings import setting

X265_PRESETS = "ultrafast superfast veryfast faster fast medium slow slower veryslow placebo".split()  # noqa: SIM905
LARGE_BLOCKS = -1


@dataclass(frozen=True)
class Heif(SlowCodec):
    """HEVC intra coding with 4:2:0 chroma; the level is the fixed quantisation parameter."""

    effort: int = setting(6, LARGE_BLOCKS, 9)
    """x265's preset, from ultrafast to placebo. -1 is ultrafast with no block under 32×32, which is twice as fast."""

    name = "heif"
    wording = "HEIF QP {}"
    limits = (0, 51)
    whole_levels = True
    cost = 250
    codes_crops_alike = True
    formats = ("HEIF",)
    recompression = Recompression(range(19, 52, 4), range(22, 45, 2), fine_step=1, false_dip=2)

    @classmethod
    def for_detection(cls, level: int) -> "Heif":
        return cls(level, effort=4)

    def approximation(self) -> "Heif":
        return replace(self, effort=0)

    def faster(self) -> "Heif | None":
        return None if self.effort == LARGE_BLOCKS else replace(self, effort=min(self.effort - 1, 0))

    def is_as_coarse_as(self, other: Codec) -> bool:
        return self.at(0.5).level >= other.at(0.5).level - 3

    def details(self) -> list[str]:
        if self.effort == LARGE_BLOCKS:
            return ["x265's ultrafast preset with large blocks"]
        return [f"x265's {X265_PRESETS[self.effort]} preset"] if self.options() else []

    def encode(self, image: np.ndarray) -> bytes:
        check_sides(image, "HEIF", 16384)
        if self.effort == LARGE_BLOCKS:  # without libheif, whose set-up would take as long again
            options = fastest_options(self.level, ":min-cu-size=32") | {"tune": "ssim"}
            return encode_key_frame(_planes(image), "yuv420p", "libx265", options)
        # By default x265 codes an intra frame about 3 QP finer than it is asked to.
        settings = {"x265:qp": str(self.level), "x265:ipratio": "1", "x265:pools": "none", "x265:frame-threads": "1"}
        return encode_as(image, "HEIF", chroma=420, enc_params=settings | {"preset": X265_PRESETS[self.effort]})

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        if self.effort == LARGE_BLOCKS:
            return self.quick_decode(self.encode(image), *image.shape[:2])
        return super().__call__(image, seed, position)

    def quick_decode(self, code: bytes, height: int, width: int) -> np.ndarray:
        """FFmpeg's decoder gives libheif's pixels in under half the time. An old libheif rounds a few differently."""
        import av

        from pixel_adapt.adapters.stages.kernels.ycbcr import to_rgb

        header = None
        if self.effort != LARGE_BLOCKS:
            with av.open(io.BytesIO(code), "r") as file:
                stream = file.streams.video[0]
                header, code = stream.codec_context.extradata, bytes(next(file.demux(stream)))
        planes = decode_key_frame(code, "hevc", header).planes
        return to_rgb(*(np.frombuffer(one, np.uint8).reshape(-1, one.line_size) for one in planes), height, width)


def _planes(image: np.ndarray) -> np.ndarray:
    """Full-range 4:2:0, in whole blocks: if x265 fills them up itself, its result changes from call to call."""
    import cv2

    below, right = (max(MIN_SIDE - side, -side % 32) for side in image.shape[:2])
    padded = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE)
    luma, red, blue = cv2.split(cv2.cvtColor(padded, cv2.COLOR_RGB2YCrCb))
    halves = (cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for plane in (blue, red))
    return np.vstack([plane.reshape(-1, luma.shape[1]) for plane in (luma, *halves)])
