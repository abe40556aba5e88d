"""A chain that draws nothing gives an image one result. If it ends in a slow codec, that code is kept on disk."""

import hashlib
import os
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.chain import Chain
from pixel_adapt.adapters.mixture import Mixture
from pixel_adapt.adapters.stages.codec import SlowCodec
from pixel_adapt.adapters.stages.scale import Scale
from pixel_adapt.io.atomic import atomic_path
from pixel_adapt.io.cache import cache_entry
from pixel_adapt.io.digests import digest
from pixel_adapt.io.settings import checked_number

LIMIT_VARIABLE, DEFAULT_LIMIT_GB = "PIXEL_ADAPT_CODED_GB", 10
_SEAL_BYTES = 32
_COUNTS_TO_FILL = 100  # the cache is measured again after each such share of its limit
_DIGEST = "[0-9a-f]" * 20


class CodedImages:
    """One file for each image's path and chain, whatever happens to the pixels. All adapters share one size limit."""

    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self._numbers = {part: number for number, part in enumerate(_alternatives(adapter)) if _is_kept(part)}
        inputs = [adapter.fingerprint(), version("pillow"), version("pillow-heif")]
        self._folder = cache_entry("coded-images", inputs)
        gigabytes = os.environ.get(LIMIT_VARIABLE) or DEFAULT_LIMIT_GB
        self._limit = int(1e9 * checked_number(LIMIT_VARIABLE, gigabytes, 0, 1e6))
        self._room, self._is_full = 0, False

    @classmethod
    def of(cls, adapter: Adapter) -> "CodedImages | None":
        return cls(adapter) if any(map(_is_kept, _alternatives(adapter))) else None

    def __call__(self, image: np.ndarray, seed: int, path: str) -> np.ndarray | None:
        """None if this seed draws a part of a mixture that is not kept."""
        chain: Any = self._adapter.draw(seed) if isinstance(self._adapter, Mixture) else self._adapter
        if chain not in self._numbers:
            return None
        *before, codec = chain.stages
        slot = self._folder / digest([str(Path(path).absolute()), self._numbers[chain]])[:20]
        with suppress(OSError):
            kept = slot.read_bytes()
            if kept[:_SEAL_BYTES] == _seal(image, kept[_SEAL_BYTES:]):
                return codec.quick_decode(kept[_SEAL_BYTES:], *image.shape[:2])
        code = codec.encode(Chain(before)(image, 0))
        # A full or read-only cache costs time alone.
        with suppress(OSError):
            if self._reserve(_SEAL_BYTES + len(code)):
                with atomic_path(slot) as partial:
                    partial.write_bytes(_seal(image, code) + code)
        return codec.quick_decode(code, *image.shape[:2])

    def _reserve(self, size: int) -> bool:
        if size > self._room and not self._is_full:
            wanted = max(size, self._limit // _COUNTS_TO_FILL)
            self._room = min(wanted, self._limit - self._shrink_to(self._limit - wanted))
            self._is_full = size > self._room
        self._room -= size
        return not self._is_full

    def _shrink_to(self, size: int) -> int:
        """Delete other adapters' oldest files, and return the bytes left. Our own are needed in every epoch."""
        files = []
        for path in self._folder.parent.glob(f"{_DIGEST}/{_DIGEST}"):
            with suppress(FileNotFoundError):  # another worker is deleting too
                status = path.stat()
                files.append((status.st_mtime_ns, status.st_size, path))
        total = sum(taken for _, taken, _ in files)
        for _, taken, path in sorted(files):
            if total > size and path.parent != self._folder:
                path.unlink(missing_ok=True)
                total -= taken
        return total


def _alternatives(adapter: Adapter) -> tuple[Adapter, ...]:
    return adapter.parts if isinstance(adapter, Mixture) else (adapter,)


def _is_kept(adapter: Adapter) -> bool:
    stages = adapter.stages if isinstance(adapter, Chain) else ()
    is_fixed = all(stage.is_deterministic and not isinstance(stage, Scale) for stage in stages)
    return bool(stages) and is_fixed and isinstance(stages[-1], SlowCodec)


def _seal(image: np.ndarray, code: bytes) -> bytes:
    hasher = hashlib.sha256(str(image.shape).encode() + code)
    hasher.update(np.ascontiguousarray(image).data)
    return hasher.digest()
