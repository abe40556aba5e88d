"""H.265 (HEVC)."""

from pixel_adapt.adapters.stages.video_codec import VideoCodec


class H265(VideoCodec):
    name = "h265"
    wording = "H.265 QP {}"
    cost = 120
    formats = ("hevc",)
    encoder = "libx265"

    def encoder_options(self) -> dict[str, str]:
        settings = f"qp={self.level}:ipratio=1:keyint=1:pools=none:frame-threads=1:log-level=none"
        return {"preset": "ultrafast", "x265-params": settings}
