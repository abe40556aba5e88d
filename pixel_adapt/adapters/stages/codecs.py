"""Round trips through real codecs."""

import io
import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.errors import InputError
from pixel_adapt.io.settings import checked_number, setting

X265_PRESETS = "ultrafast superfast veryfast faster fast medium slow slower veryslow placebo".split()  # noqa: SIM905
SUBSAMPLINGS = {420: "4:2:0", 422: "4:2:2", 444: "4:4:4"}


class Codec(Stage):
    """Unless it says otherwise, a block's coding depends on all the frame."""

    def reach(self, position: CropPosition) -> float:
        return math.inf


class SlowCodec(Codec):
    """Its encoder takes several times as long as its decoder."""

    @abstractmethod
    def encode(self, image: np.ndarray) -> bytes: ...

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        return decode(self.encode(image))


@dataclass(frozen=True)
class Jpeg(Codec):
    """Baseline JPEG; the level is libjpeg's quality, the paper's CL."""

    subsampling: int = setting(420, 420, 444)
    tables: tuple[int, ...] = ()
    """64 luma steps and 64 chroma steps by rows, in place of the standard's. Quality 50 uses them as they are."""

    name = "jpeg"
    wording = "JPEG quality {}"
    limits = (1, 100)
    whole_levels = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.subsampling not in SUBSAMPLINGS:
            raise InputError(f"subsampling must be 420, 422 or 444, not {self.subsampling}.")
        if not isinstance(self.tables, list | tuple) or len(self.tables) not in (0, 128):
            raise InputError("tables must be 128 steps: 64 for luma and 64 for chroma.")
        object.__setattr__(self, "tables", tuple(checked_number("A step", step, 1, 255, True) for step in self.tables))

    def describe(self) -> str:
        if not self.tables or self.level != 50:
            return super().describe()
        return f"JPEG ({', '.join(self.details())})"

    def details(self) -> list[str]:
        tables = (
            [f"its own tables, with luma steps {min(self.tables[:64])} to {max(self.tables[:64])}"]
            if self.tables
            else []
        )
        return tables + ([SUBSAMPLINGS[self.subsampling]] if self.subsampling != 420 else [])

    def reach(self, position: CropPosition) -> float:
        return 16  # a block's chroma is interpolated with its neighbours'

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        import cv2

        _check_sides(image, "JPEG", 65500)
        if self.options():
            tables = {"qtables": [self.tables[:64], self.tables[64:]]} if self.tables else {}
            subsampling = SUBSAMPLINGS[self.subsampling]
            return decode(encode_as(image, "JPEG", quality=self.level, subsampling=subsampling, **tables))
        # OpenCV cannot be given tables, but is twice as fast.
        _, coded = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, self.level])
        decoded = np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR))
        return cv2.cvtColor(decoded, cv2.COLOR_BGR2RGB, dst=decoded)


class Jpeg2000(SlowCodec):
    """Lossy JPEG 2000; the level is the PSNR in dB that the encoder aims for."""

    name = "jpeg2000"
    wording = "JPEG 2000 at {} dB"
    limits = (10, 60)

    def encode(self, image: np.ndarray) -> bytes:
        return encode_as(image, "JPEG2000", quality_mode="dB", quality_layers=[self.level], irreversible=True, mct=1)


@dataclass(frozen=True)
class Heif(SlowCodec):
    """HEVC intra coding with 4:2:0 chroma; the level is the fixed quantisation parameter."""

    effort: int = setting(6, 0, 9)
    """x265's preset, from ultrafast to placebo."""

    name = "heif"
    wording = "HEIF QP {}"
    limits = (0, 51)
    whole_levels = True

    def details(self) -> list[str]:
        return [f"x265's {X265_PRESETS[self.effort]} preset"] if self.options() else []

    def encode(self, image: np.ndarray) -> bytes:
        _check_sides(image, "HEIF", 16384)
        # By default x265 codes an intra frame about 3 QP finer than it is asked to.
        settings = {"x265:qp": str(self.level), "x265:ipratio": "1", "x265:pools": "none", "x265:frame-threads": "1"}
        return encode_as(image, "HEIF", chroma=420, enc_params=settings | {"preset": X265_PRESETS[self.effort]})


class Webp(SlowCodec):
    """Lossy WebP; the level is libwebp's quality."""

    name = "webp"
    wording = "WebP quality {}"
    limits = (0, 100)
    whole_levels = True

    def encode(self, image: np.ndarray) -> bytes:
        _check_sides(image, "WebP", 16383)
        return encode_as(image, "WEBP", quality=self.level)


def _check_sides(image: np.ndarray, codec: str, limit: int) -> None:
    if max(image.shape) > limit:
        raise InputError(f"{codec} cannot code a side of {max(image.shape)} pixels. Cut the image to {limit} or less.")


def encode_as(image: np.ndarray, codec: str, **options: Any) -> bytes:
    from pixel_adapt.io.images import Image  # with HEIF registered

    coded = io.BytesIO()
    Image.fromarray(image).save(coded, codec, **options)
    return coded.getvalue()


def decode(code: bytes) -> np.ndarray:
    from pixel_adapt.io.images import Image

    return np.array(Image.open(io.BytesIO(code)))
