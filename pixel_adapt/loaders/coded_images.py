"""A chain that draws nothing gives an image one result. If it ends in a slow codec, that code is kept on disk."""

import hashlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.chain import Chain
from pixel_adapt.adapters.stages.codecs import SlowCodec, decode
from pixel_adapt.adapters.stages.processing import Scale
from pixel_adapt.adapters.stages.sensor import Noise
from pixel_adapt.io.atomic import atomic_path
from pixel_adapt.io.cache import cache_entry
from pixel_adapt.io.digests import digest

_SEAL_BYTES = 32


class CodedImages:
    """One file for each image's path, so the cache never outgrows the dataset, whatever happens to the pixels."""

    def __init__(self, before: Chain, codec: SlowCodec, folder: Path) -> None:
        self._before, self._codec, self._folder = before, codec, folder

    @classmethod
    def of(cls, adapter: Adapter) -> "CodedImages | None":
        stages = adapter.stages if isinstance(adapter, Chain) else ()
        if not stages or not isinstance(codec := stages[-1], SlowCodec):
            return None
        if any(stage.varies or isinstance(stage, Noise | Scale) for stage in stages):
            return None
        inputs = [adapter.fingerprint(), version("pillow"), version("pillow-heif")]
        return cls(Chain(stages[:-1]), codec, cache_entry("coded-images", inputs))

    def __call__(self, image: np.ndarray, path: str) -> np.ndarray:
        slot = self._folder / digest(str(Path(path).absolute()))[:20]
        with suppress(OSError):
            kept = slot.read_bytes()
            if kept[:_SEAL_BYTES] == _seal(image, kept[_SEAL_BYTES:]):
                return decode(kept[_SEAL_BYTES:])
        code = self._codec.encode(self._before(image, 0))
        # A full or read-only cache costs time alone.
        with suppress(OSError), atomic_path(slot) as partial:
            partial.write_bytes(_seal(image, code) + code)
        return decode(code)


def _seal(image: np.ndarray, code: bytes) -> bytes:
    hasher = hashlib.sha256(str(image.shape).encode() + code)
    hasher.update(np.ascontiguousarray(image).data)
    return hasher.digest()
