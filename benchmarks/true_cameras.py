"""Randomly drawn cameras, written with SciPy and Pillow alone so that they share no code with the fit.

They also differ from its model: blur is blended between three sizes, vignetting follows cos⁴, and correlated
noise comes from demosaicing a Bayer pattern.
"""

import io
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image
from pillow_heif import register_heif_opener
from scipy import ndimage

register_heif_opener()

CODECS = ("jpeg", "heif", "jpeg2000", "none", "own jpeg", "webp")


@dataclass(frozen=True)
class TrueCamera:
    blur: float = 0
    corner_blur: float = 0
    vignette: float = 0
    fringe: float = 0
    noise: float = 0
    shot_share: float = 0
    correlation: str = ""
    sharpen: float = 0
    warmth: float = 0
    codec: str = ""
    options: dict[str, Any] = field(default_factory=dict)

    def __call__(self, image: np.ndarray, seed: int) -> np.ndarray:
        height, width = image.shape[:2]
        y, x = np.mgrid[:height, :width] - (np.array([height, width]) - 1)[:, None, None] / 2
        half_diagonal = np.hypot(height, width) / 2
        radius, values = np.hypot(y, x)[..., None] / half_diagonal, image.astype(np.float32)
        for channel, shift in ((0, self.fringe), (2, -self.fringe)) if self.fringe else ():
            scale = 1 - shift / half_diagonal
            offset = (1 - scale) * (np.array([height, width]) - 1) / 2
            values[..., channel] = ndimage.affine_transform(
                values[..., channel], [scale] * 2, offset, order=1, mode="nearest"
            )
        sigmas = np.linspace(self.blur, self.corner_blur, 3) if self.corner_blur else [self.blur]
        weights = [(1 - abs(2 * radius**2 - n)).clip(0) for n in range(3)] if self.corner_blur else [1]
        values = sum(weight * _smooth(values, sigma) for weight, sigma in zip(weights, sigmas, strict=True))
        values = values / (1 + ((1 - self.vignette) ** -0.5 - 1) * radius**2) ** 2
        values = (values + self._noise(values, np.random.default_rng(seed))).clip(0, 255)
        values = values + self.sharpen * (values - _smooth(values, 1.5)) if self.sharpen else values
        pixels = (values * np.exp(self.warmth * np.array([0.5, 0, -0.5]))).round().clip(0, 255).astype(np.uint8)
        if not self.codec:
            return pixels
        coded = io.BytesIO()
        Image.fromarray(pixels).save(coded, self.codec, **self.options)
        return np.asarray(Image.open(coded))

    def _noise(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        noise = rng.standard_normal(values.shape, np.float32)
        if self.correlation == "smoothed":
            noise = _smooth(noise + noise.mean(axis=2, keepdims=True), 0.7)
        if self.correlation == "bayer":
            rows, columns = np.indices(values.shape[:2]) % 2
            for channel in range(3):
                kernel = [[0, 1, 0], [1, 4, 1], [0, 1, 0]] if channel == 1 else np.outer([1, 2, 1], [1, 2, 1])
                noise[..., channel] = ndimage.convolve(noise[..., channel] * (rows + columns == channel), kernel)
        variance = 1 - self.shot_share + self.shot_share * values / 128
        return self.noise * np.sqrt(variance) * noise / noise.std()

    def __str__(self) -> str:
        numbers = [
            f"{name.replace('_', ' ')} {value:g}"
            for name, value in vars(self).items()
            if isinstance(value, float) and value
        ]
        level = self.options.get("quality") or self.options.get("quality_layers", [""])[0]
        level = self.options.get("enc_params", {}).get("x265:qp", level)
        coding = f"{self.codec} {'own tables' if 'qtables' in self.options else level}" if self.codec else ""
        return ", ".join(filter(None, [*numbers, self.correlation, coding]))


def draw_camera(number: int) -> TrueCamera:
    """Codecs take turns, and every fifth camera has noise of σ 30 to 50."""
    rng = np.random.default_rng(number)

    def between(low: float, high: float, chance: float = 1) -> float:
        value = round(rng.uniform(low, high), 2)
        return value if rng.random() < chance else 0.0

    blur, ramp = between(0.6, 3), np.add.outer(np.arange(8), np.arange(8)).ravel() * between(1.5, 5) + between(4, 16)
    qp = {"x265:qp": str(rng.integers(28, 46)), "x265:ipratio": "1", "x265:pools": "none", "x265:frame-threads": "1"}
    decibels = {"quality_mode": "dB", "quality_layers": [between(27, 37)], "irreversible": True, "mct": 1}
    tables = {
        "qtables": [ramp.astype(int).tolist(), (1.5 * ramp).astype(int).tolist()],
        "subsampling": int(rng.integers(3)),
    }
    codec, options = {
        "jpeg": ("JPEG", {"quality": int(rng.integers(15, 91))}),
        "heif": ("HEIF", {"chroma": 420, "enc_params": qp}),
        "jpeg2000": ("JPEG2000", decibels),
        "none": ("", {}),
        "own jpeg": ("JPEG", tables),
        "webp": ("WEBP", {"quality": int(rng.integers(20, 86))}),
    }[CODECS[number % len(CODECS)]]
    return TrueCamera(
        blur=blur,
        corner_blur=round(blur * between(1.3, 2, 0.5), 2),
        vignette=between(0.15, 0.45, 0.5),
        fringe=between(0.5, 2, 0.4),
        noise=between(30, 50) if number % 5 == 0 else between(3, 15),
        shot_share=between(0.4, 0.9, 0.6),
        correlation=str(rng.choice(["", "smoothed", "bayer"])),
        sharpen=between(0.4, 1.2, 0.4),
        warmth=between(-0.25, 0.25, 0.4),
        codec=codec,
        options=options,
    )


def _smooth(values: np.ndarray, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter(values, (sigma, sigma, 0), mode="mirror")
