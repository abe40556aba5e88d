"""What the video codecs share."""

from abc import abstractmethod
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from pixel_adapt.adapters.stages.base import CropPosition
from pixel_adapt.adapters.stages.codec import Codec, check_sides, first_call_alone
from pixel_adapt.adapters.stages.search_space import Parameter, Term

MIN_SIDE = 64  # x265 refuses a frame that is smaller than its largest block
MAX_SIDE = 8192


class VideoCodec(Codec):
    """One key frame with 4:2:0 chroma; the level is the fixed quantization parameter.

    A fit chooses the level at which that looks like the footage's frames, most of which are not key frames.
    """

    limits = (1, 51)
    whole_levels = True
    codes_crops_alike = True
    terms = (Term((Parameter("level", 10, 51, (26, 33, 40), 2, log=False),), is_common=True),)
    encoder: ClassVar[str]

    @abstractmethod
    def encoder_options(self) -> dict[str, str]: ...

    def __call__(self, image: np.ndarray, seed: int, position: CropPosition) -> np.ndarray:
        import cv2

        check_sides(image, self.name, MAX_SIDE)
        height, width = image.shape[:2]
        below, right = (max(MIN_SIDE - side, side % 2) for side in (height, width))
        padded = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE)
        stream = encode_key_frame(padded, "rgb24", self.encoder, self.encoder_options())
        frame = decode_key_frame(stream, self.formats[0])
        return np.ascontiguousarray(frame.to_ndarray(format="rgb24")[:height, :width])


def encode_key_frame(pixels: Any, layout: str, name: str, options: dict[str, str]) -> bytes:
    """A raw stream with 4:2:0 chroma. `layout` is FFmpeg's name for that of `pixels`."""
    import av

    frame = av.VideoFrame.from_ndarray(pixels, layout)
    encoder: Any = av.CodecContext.create(name, "w")
    encoder.height, encoder.width, encoder.pix_fmt = frame.height, frame.width, "yuv420p"
    encoder.time_base, encoder.thread_count, encoder.options = Fraction(1, 25), 1, options
    with first_call_alone(name):
        return b"".join(map(bytes, encoder.encode(frame) + encoder.encode()))


def decode_key_frame(stream: bytes, name: str, header: bytes | None = None) -> Any:
    import av

    decoder: Any = av.CodecContext.create(name, "r")
    decoder.thread_count, decoder.extradata = 1, header
    (frame,) = decoder.decode(av.Packet(stream)) + decoder.decode()
    return frame
