"""Reading a video, by seeking to evenly spread frames or from start to end, and writing one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from pixel_adapt.errors import InputError
from pixel_adapt.io.atomic import atomic_path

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
        decoder = stream.codec_context
        return decoder.codec.canonical_name, (decoder.height, decoder.width)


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
        return _upright(frame)


@contextmanager
def _open_video(path: Path) -> Iterator[tuple[Any, Any]]:
    import av

    try:
        # A playlist under a video's name could otherwise make FFmpeg open other files or addresses.
        with path.open("rb") as file, av.open(file, "r", container_options={"protocol_whitelist": "none"}) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1  # frames are read on several threads already
            yield container, stream
    except (av.FFmpegError, OSError, IndexError) as error:
        raise InputError(f"{path} cannot be read as a video ({error}). Replace or remove it.") from error


def _seconds(container: Any, stream: Any) -> float:
    if stream.duration:
        return float(stream.duration * stream.time_base)
    if container.duration:
        return container.duration / 1e6
    raise InputError(f"{container.name} does not state its length. Repack it: ffmpeg -i FILE -c copy new.mp4")


def all_frames(path: Path) -> Iterator[np.ndarray]:
    """Upright and in RGB."""
    with _open_video(path) as (container, stream):
        yield from map(_upright, container.decode(stream))


def rate_and_length(path: Path) -> tuple[Fraction, int]:
    """Frames a second, and about how many frames there are."""
    with _open_video(path) as (container, stream):
        rate = Fraction(stream.guessed_rate or 25)
        return rate, round(_seconds(container, stream) * rate)


def read_comment(path: Path) -> str | None:
    with suppress(InputError), _open_video(path) as (container, _):
        return container.metadata.get("comment")
    return None


@contextmanager
def video_writer(path: Path, rate: Fraction, comment: str) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that adds an RGB frame to an H.264 file. The file appears whole or not at all."""
    import av

    with atomic_path(path) as partial, partial.open("wb") as file, av.open(file, "w", "mp4") as container:
        container.metadata["comment"] = comment
        stream = container.add_stream("libx264", rate, {"preset": "veryfast"})

        def write(frame: np.ndarray) -> None:
            frame = np.pad(frame, [(0, frame.shape[0] % 2), (0, frame.shape[1] % 2), (0, 0)], "edge")
            if not stream.codec_context.is_open:
                stream.codec_context.height, stream.codec_context.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))

        yield write
        container.mux(stream.encode())


def _upright(frame: Any) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)))
