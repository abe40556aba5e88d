"""What all codecs share. Each is a round trip through the real encoder and decoder."""

import io
import math
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition, Stage
from pixel_adapt.errors import InputError

_ready: set[str] = set()
_starting = threading.Lock()

Probe = tuple[dict[str, Any], list[Callable[[np.ndarray], np.ndarray]]]
"""A variant's options, and round trips through it."""


@dataclass(frozen=True)
class Recompression:
    """How to detect a codec by compressing again. The error is smallest when the grid and the level match the first."""

    levels: range
    noisy_levels: range
    """To try under noise, which hides the blocks and narrows the dip in the error."""
    fine_step: int
    false_dip: int = 0
    """Half the true quantizer step shows a dip too. This many levels past the true one, the dip is gone."""


class Codec(Stage):
    """Unless it says otherwise, a block's coding depends on all the frame."""

    order = 200
    part = "codec"
    formats: ClassVar[tuple[str, ...]] = ()
    """What Pillow calls its files, or FFmpeg its streams."""
    recompression: ClassVar[Recompression | None] = None
    is_detectable: ClassVar[bool] = True
    """If not, decoded pixels do not prove it, and the fit tries it whenever it finds no other codec."""
    codes_crops_alike: ClassVar[bool] = False
    """Whether a crop on its own gets the same kind of artifacts as in its frame. A rate for the frame prevents that."""

    @classmethod
    def probes(cls) -> list[Probe]:
        """For each variant, round trips at the same few rates. They show the codec, but not its level."""
        return []

    @classmethod
    def for_detection(cls, level: int) -> "Codec":
        """The fastest setting that still shows the dip."""
        return cls(level)

    def faster(self) -> "Codec | None":
        """A faster setting that a fitted camera may use, if it looks the same."""
        return None

    def is_as_coarse_as(self, other: "Codec") -> bool:
        """Whether this is about as coarse as `other`, which is of the same kind, or coarser."""
        return True

    def reach(self, position: CropPosition) -> float:
        return math.inf


class SlowCodec(Codec):
    """Its encoder takes several times as long as its decoder."""

    @abstractmethod
    def encode(self, image: np.ndarray) -> bytes: ...

    def quick_decode(self, code: bytes, height: int, width: int) -> np.ndarray:
        """For loaders, which keep the code and decode it in every epoch."""
        return decode(code)

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        return decode(self.encode(image))


@contextmanager
def first_call_alone(encoder: str) -> Iterator[None]:
    """x265 sets up its tables in its first call. Another thread that encodes meanwhile can crash the process."""
    with nullcontext() if encoder in _ready else _starting:
        yield
        _ready.add(encoder)


def check_sides(image: np.ndarray, codec: str, limit: int) -> None:
    if max(image.shape) > limit:
        raise InputError(f"{codec} cannot code a side of {max(image.shape)} pixels. Cut the image to {limit} or less.")


def encode_as(image: np.ndarray, codec: str, **options: Any) -> bytes:
    from pixel_adapt.io.images import Image  # with HEIF registered

    coded = io.BytesIO()
    with first_call_alone(codec):
        Image.fromarray(image).save(coded, codec, **options)
    return coded.getvalue()


def decode(code: bytes) -> np.ndarray:
    from pixel_adapt.io.images import Image

    return np.array(Image.open(io.BytesIO(code)))
