"""Round trips through real codecs."""

import io
from typing import Any

import numpy as np

from pixel_adapt.distortions.stage import Stage
from pixel_adapt.errors import InputError


class Jpeg(Stage):
    """Baseline JPEG with the standard tables and 4:2:0 chroma; the level is libjpeg's quality, the paper's CL."""

    name = "jpeg"
    wording = "JPEG quality {}"
    limits = (1, 100)
    whole_levels = True

    def __call__(self, image: np.ndarray, seed: int) -> np.ndarray:
        import cv2

        _check_sides(image, "JPEG", 65500)
        _, coded = cv2.imencode(
            ".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, int(self.level)]
        )
        decoded = np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR))
        return cv2.cvtColor(decoded, cv2.COLOR_BGR2RGB, dst=decoded)


class Jpeg2000(Stage):
    """Lossy JPEG 2000; the level is the PSNR in dB that the encoder aims for."""

    name = "jpeg2000"
    wording = "JPEG 2000 at {} dB"
    limits = (10, 60)

    def __call__(self, image: np.ndarray, seed: int) -> np.ndarray:
        return _through_pillow(
            image, "JPEG2000", quality_mode="dB", quality_layers=[self.level], irreversible=True, mct=1
        )


class Heif(Stage):
    """HEVC intra coding with 4:2:0 chroma; the level is the fixed quantisation parameter."""

    name = "heif"
    wording = "HEIF QP {}"
    limits = (0, 51)
    whole_levels = True

    def __call__(self, image: np.ndarray, seed: int) -> np.ndarray:
        from pillow_heif import register_heif_opener

        _check_sides(image, "HEIF", 16384)
        register_heif_opener()
        # By default x265 codes an intra frame about 3 QP finer than it is asked to.
        settings = {"x265:qp": str(self.level), "x265:ipratio": "1", "x265:pools": "none", "x265:frame-threads": "1"}
        return _through_pillow(image, "HEIF", chroma=420, enc_params=settings)


def _check_sides(image: np.ndarray, codec: str, limit: int) -> None:
    if max(image.shape) > limit:
        raise InputError(f"{codec} cannot code a side of {max(image.shape)} pixels. Cut the image to {limit} or less.")


def _through_pillow(image: np.ndarray, codec: str, **options: Any) -> np.ndarray:
    from PIL import Image

    coded = io.BytesIO()
    Image.fromarray(image).save(coded, codec, **options)
    return np.array(Image.open(coded))
