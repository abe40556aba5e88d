"""`pixel-adapt fit` on a minute and on an hour of 1080p video."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from benchmarks.speed.material import Material
from benchmarks.speed.measuring import command, row, table
from pixel_adapt import load
from pixel_adapt.io.video import video_writer

RATE, CLIP_SECONDS = 25, 10


def run(material: Material) -> None:
    camera, clip = load("blur:1.5+exposure:-2+noise:4"), material.folder / "clip.mp4"
    with video_writer(clip, Fraction(RATE), "") as write:
        for second in range(CLIP_SECONDS):
            scene = np.pad(material.frame("2048×1024", 3 * second), [(0, 56), (0, 0), (0, 0)], "symmetric")
            for step in range(RATE):
                write(camera(scene[:, 4 * step :][:, :1920], step))
    source = material.save("large", [material.frame("2048×1024", 2 * number + 1) for number in range(16)])
    table("`pixel-adapt fit` on 1080p H.264", "", "Seconds", "Peak MB")
    for name, seconds in {"a minute": 60, "an hour": 3600}.items():
        _repeat(clip, video := material.folder / "long.mp4", seconds // CLIP_SECONDS)
        row(
            name,
            *command("fit", "--source", source, "--target", video, "--output", material.folder / "video.safetensors"),
        )
        video.unlink()


def _repeat(clip: Path, video: Path, times: int) -> None:
    """Without coding again."""
    with av.open(clip) as short, av.open(video, "w") as long:
        stream = long.add_stream_from_template(short.streams.video[0])
        packets, length = [packet for packet in short.demux() if packet.size], short.streams.video[0].duration
        for turn in range(times):
            for packet in packets:
                copy = av.Packet(bytes(packet))
                copy.pts, copy.dts = packet.pts + turn * length, packet.dts + turn * length
                copy.time_base, copy.is_keyframe, copy.stream = packet.time_base, packet.is_keyframe, stream
                long.mux(copy)
