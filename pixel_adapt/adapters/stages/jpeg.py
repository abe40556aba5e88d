"""JPEG."""

import io
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition
from pixel_adapt.adapters.stages.codec import Codec, check_sides, decode, encode_as
from pixel_adapt.adapters.stages.search_space import Parameter, Term
from pixel_adapt.errors import InputError
from pixel_adapt.io.settings import checked_number, setting

SUBSAMPLINGS = {420: "4:2:0", 422: "4:2:2", 440: "4:4:0", 444: "4:4:4"}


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
    cost = 5
    formats = ("JPEG",)
    terms = (Term((Parameter("level", 3, 98, (15, 35, 70), 0.2),), is_common=True),)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.subsampling not in SUBSAMPLINGS:
            raise InputError(f"subsampling must be 420, 422, 440 or 444, not {self.subsampling}.")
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

        check_sides(image, "JPEG", 65500)
        if self.subsampling == 440:  # Pillow halves chroma only across, so the image is coded on its side
            tables = np.reshape(self.tables or standard_tables()[49], (2, 8, 8)).swapaxes(1, 2).ravel().tolist()
            on_side = replace(self, subsampling=422, tables=tables)(image.swapaxes(0, 1), seed, position)
            return np.ascontiguousarray(on_side.swapaxes(0, 1))
        if self.options():
            steps = {"qtables": self._scaled_tables()} if self.tables else {"quality": self.level}
            return decode(encode_as(image, "JPEG", subsampling=SUBSAMPLINGS[self.subsampling], **steps))
        # OpenCV cannot be given tables, but is twice as fast.
        _, coded = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, self.level])
        decoded = np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR))
        return cv2.cvtColor(decoded, cv2.COLOR_BGR2RGB, dst=decoded)

    def is_as_coarse_as(self, other: Any) -> bool:
        return bool(self.tables or other.tables) or self.at(0.5).level <= other.at(0.5).level + 10

    def _scaled_tables(self) -> list[list[int]]:
        """By libjpeg's rule for a quality. Pillow applies that rule itself only from version 11.3."""
        percent = 5000 // self.level if self.level < 50 else 200 - 2 * self.level
        return ((np.reshape(self.tables, (2, 64)) * percent + 50) // 100).clip(1, 255).tolist()


@cache
def standard_tables() -> np.ndarray:
    """100×128: the encoder's own luma and chroma steps for each quality, by rows."""
    from PIL import Image, JpegImagePlugin

    tables = []
    for quality in range(1, 101):
        coded = io.BytesIO()
        Image.new("RGB", (8, 8)).save(coded, "JPEG", quality=quality)
        coded.seek(0)
        stored = JpegImagePlugin.JpegImageFile(coded).quantization
        tables.append([*stored[0], *stored[1]])
    return np.array(tables)
