"""Cameras as they are met in the field. They share no code with the product's stages.

Each works in linear light, through a Bayer mosaic with shot and read noise. Its conditions change from frame to frame.
"""

import io
from collections.abc import Callable

import av
import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

Rng = np.random.Generator


def night(image: np.ndarray, seed: int) -> np.ndarray:
    """2–6% of the light, with the cast of sodium lamps."""
    rng = np.random.default_rng(seed)
    light = _linear(image) * rng.uniform(0.02, 0.06) * np.array([1, 0.68, 0.3]) ** rng.uniform(0.7, 1.2)
    return _jpeg(_display(_sensor(_smooth(light, 0.6), 1500, 2.5, rng)), 75)


def fog(image: np.ndarray, seed: int) -> np.ndarray:
    """A veil that is thickest at the top, and leaves 15–50% of the contrast."""
    rng = np.random.default_rng(seed)
    top = rng.uniform(0.15, 0.3)
    kept = np.exp(np.linspace(np.log(top), np.log(top + 0.2), len(image)))[:, None, None]
    light = _smooth(_linear(image), 0.7) * kept + (1 - kept) * rng.uniform(0.5, 0.7) * np.array([0.95, 1, 1.05])
    return _jpeg(_display(_sensor(light, 8000, 4, rng)), 70)


def motion(image: np.ndarray, seed: int) -> np.ndarray:
    """7–17 pixels along a slightly bent path, mostly sideways."""
    rng = np.random.default_rng(seed)
    length, angle, bend = rng.uniform(7, 17), rng.normal(0, 0.25), rng.normal(0, 0.3)
    time = np.linspace(-0.5, 0.5, 200)
    path = length * time * np.exp(1j * (angle + bend * time))
    path -= path.mean()
    kernel = np.histogram2d(path.imag, path.real, np.arange(-10.5, 11))[0] / len(time)
    return _jpeg(_display(_sensor(cv2.filter2D(_linear(image), -1, kernel), 6000, 4, rng)), 80)


def cctv(image: np.ndarray, seed: int) -> np.ndarray:
    """A soft lens, a bilateral denoiser, strong sharpening, and the third frame of an H.264 clip at CRF 37."""
    rng, light, frames = np.random.default_rng(seed), _smooth(_linear(image), 1.1), []
    for _ in range(3):
        clean = cv2.bilateralFilter(_display(_sensor(light, 900, 4, rng)), 7, 30, 3).astype(np.float32)
        frames.append((clean + 1.5 * (clean - _smooth(clean, 1.8))).round().clip(0, 255).astype(np.uint8))
    return _last_of_clip(frames, crf=37)


def infrared(image: np.ndarray, seed: int) -> np.ndarray:
    """Monochrome with a weight on red, out of focus, and lit from the camera."""
    rng = np.random.default_rng(seed)
    rows, columns = np.meshgrid(*(np.linspace(-1, 1, side) for side in image.shape[:2]), indexing="ij")
    beam = rng.uniform(0.5, 1.1) * np.exp(-0.8 * (columns**2 + (rows - 0.15) ** 2))
    light = ndimage.gaussian_filter(_linear(image) @ np.array([0.6, 0.3, 0.1]), 1.3) ** 0.8 * beam
    seen = (rng.poisson(light * 500) + rng.normal(0, 2, light.shape)) / 500
    return _jpeg(_display(seen)[..., None].repeat(3, axis=2), 55)


CAMERAS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    camera.__name__: camera for camera in (night, fog, motion, cctv, infrared)
}


def _linear(image: np.ndarray) -> np.ndarray:
    values = image.astype(np.float32) / 255
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def _display(light: np.ndarray) -> np.ndarray:
    light = light.clip(0, 1)
    return np.rint(255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)).astype("u1")


def _smooth(values: np.ndarray, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter(values, (sigma, sigma, 0))


def _sensor(light: np.ndarray, full_well: float, read_noise: float, rng: Rng) -> np.ndarray:
    """Electrons under an RGGB mosaic, demosaiced bilinearly."""
    electrons = rng.poisson(light.clip(0) * full_well) + rng.normal(0, read_noise, light.shape)
    rows, columns = np.indices(light.shape[:2]) % 2
    cross, box = np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]]) / 4, np.outer([1, 2, 1], [1, 2, 1]) / 4
    planes = (
        ndimage.convolve(electrons[..., channel] * (rows + columns == channel), kernel, mode="mirror")
        for channel, kernel in enumerate((box, cross, box))
    )
    return np.dstack(list(planes)) / full_well


def _jpeg(pixels: np.ndarray, quality: int) -> np.ndarray:
    Image.fromarray(pixels).save(coded := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(coded))


def _last_of_clip(frames: list[np.ndarray], crf: int) -> np.ndarray:
    height, width = frames[0].shape[:2]
    with av.open(clip := io.BytesIO(), "w", "matroska") as container:
        stream = container.add_stream("libx264", 25, {"crf": str(crf), "threads": "1"})
        stream.codec_context.height, stream.codec_context.width = height + height % 2, width + width % 2
        for frame in frames:
            even = np.pad(frame, [(0, height % 2), (0, width % 2), (0, 0)], "edge")
            container.mux(stream.encode(av.VideoFrame.from_ndarray(even, "rgb24")))
        container.mux(stream.encode())
    with av.open(io.BytesIO(clip.getvalue())) as container:
        return list(container.decode(video=0))[-1].to_ndarray(format="rgb24")[:height, :width].copy()
