"""H.264 (AVC)."""

from pixel_adapt.adapters.stages.video_codec import VideoCodec


class H264(VideoCodec):
    name = "h264"
    wording = "H.264 QP {}"
    cost = 40
    formats = ("h264",)
    is_detectable = False
    encoder = "libx264"

    def encoder_options(self) -> dict[str, str]:
        # By default a key frame is coded about 3 QP finer than asked.
        # With a qcomp of 1, the CRF is the frame's QP. Unlike a fixed QP, it codes flat areas more finely.
        settings = "ipratio=1:qcomp=1:chroma-qp-offset=-2"
        return {"preset": "veryfast", "tune": "zerolatency", "crf": str(self.level), "x264-params": settings}
