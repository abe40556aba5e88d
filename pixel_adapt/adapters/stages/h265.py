"""H.265 (HEVC)."""

from pixel_adapt.adapters.stages.video_codec import VideoCodec


def fastest_options(level: int, more: str = "") -> dict[str, str]:
    settings = f"qp={level}:ipratio=1:keyint=1:pools=none:frame-threads=1:log-level=none{more}"
    return {"preset": "ultrafast", "x265-params": settings}


class H265(VideoCodec):
    name = "h265"
    wording = "H.265 QP {}"
    cost = 120
    formats = ("hevc",)
    encoder = "libx265"

    def encoder_options(self) -> dict[str, str]:
        return fastest_options(self.level)
