"""Frames from evenly spread places in a video, read by seeking."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pixel_adapt.errors import InputError

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".wmv", ".asf", ".flv"}
)
MAX_FRAMES = 200  # of one video, however long it is
PAST_KEY_FRAME = 5  # key frames are coded more finely than the frames that follow


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def frame_count(path: Path) -> int:
    """How many frames `read_frame` offers."""
    with _open_video(path) as (container, stream):
        return int(np.clip(_seconds(container, stream) * float(stream.guessed_rate or 1), 1, MAX_FRAMES))


def codec_and_size(path: Path) -> tuple[str, tuple[int, int]]:
    """FFmpeg's name for the codec, and the height and width as stored."""
    with _open_video(path) as (_, stream):
        return stream.codec_context.codec.canonical_name, (stream.height, stream.width)


def read_frame(path: Path, number: int, count: int) -> np.ndarray:
    """An upright RGB frame from part `number` of `count` equal parts. It costs at most one group of pictures."""
    with _open_video(path) as (container, stream):
        part = _seconds(container, stream) / count / stream.time_base
        start = (stream.start_time or 0) + number * part
        # Without an index, as in MPEG-TS, a seek can land past the last key frame before its time.
        for seconds_early in (0, 1, 4, 16, 64):
            container.seek(int(start + 0.99 * part - seconds_early / stream.time_base), stream=stream)
            frames = container.decode(stream)
            if (frame := next(frames, None)) and (frame.pts or 0) <= start + part:
                break
        if frame is None:
            raise InputError(f"{path} has no frame in part {number + 1} of {count}. It may be cut off.")
        for decoded, later in enumerate(frames, 1):
            if (time := start if later.pts is None else later.pts) >= start + part:
                break
            frame = later
            if time >= start and decoded >= PAST_KEY_FRAME:
                break
        return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)))


@contextmanager
def _open_video(path: Path) -> Iterator[tuple[Any, Any]]:
    import av

    try:
        # A playlist under a video's name could otherwise make FFmpeg open other files or addresses.
        with path.open("rb") as file, av.open(file, "r", container_options={"protocol_whitelist": "none"}) as container:
            stream = container.streams.video[0]
            stream.thread_count = 1  # frames are read on several threads already
            yield container, stream
    except (av.FFmpegError, OSError, IndexError) as error:
        raise InputError(f"{path} cannot be read as a video ({error}). Replace or remove it.") from error


def _seconds(container: Any, stream: Any) -> float:
    if stream.duration:
        return float(stream.duration * stream.time_base)
    if container.duration:
        return container.duration / 1e6
    raise InputError(f"{container.name} does not state its length. Repack it: ffmpeg -i FILE -c copy new.mp4")
