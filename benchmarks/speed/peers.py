"""The same work in other libraries, each given its input in the form that suits it best."""

from collections.abc import Callable

import albumentations as A
import kornia.augmentation as K
import numpy as np
import torch
from torchvision.transforms import v2

Work = Callable[[], object]


def cameras(frame: np.ndarray, blur: int, noise: int, quality: int) -> dict[str, Work]:
    side, sigma = 6 * blur + 1, noise / 255
    albumentations = A.Compose(
        [
            A.GaussianBlur(sigma_limit=(blur, blur), p=1),
            A.GaussNoise(std_range=(sigma, sigma), p=1),
            A.ImageCompression(quality_range=(quality, quality), p=1),
        ]
    )
    torchvision = v2.Compose([v2.GaussianBlur(side, blur), v2.GaussianNoise(sigma=sigma), v2.JPEG(quality)])
    kornia = torch.nn.Sequential(
        K.RandomGaussianBlur(side, (blur, blur), p=1),
        K.RandomGaussianNoise(std=sigma, p=1),
        K.RandomJPEG((quality, quality), p=1),
    )
    tensor = torch.from_numpy(frame).permute(2, 0, 1).contiguous()
    floats = tensor[None] / 255
    return {
        "Albumentations": lambda: albumentations(image=frame),
        "torchvision": lambda: torchvision(tensor),
        "Kornia": lambda: kornia(floats),
    }


def colors(frame: np.ndarray, reference: np.ndarray) -> dict[str, Work]:
    jitter, matching = A.ColorJitter(p=1), A.HistogramMatching(p=1)
    return {
        "colour jitter": lambda: jitter(image=frame),
        "histogram matching": lambda: matching(image=frame, hm_metadata=[reference]),
    }


def field_camera(name: str) -> A.Compose:
    """The nearest chain in Albumentations to each of FIELD_SPECS. RandomFog is slower than the blend used here."""

    def noise_and_jpeg(noise: int, quality: int) -> list[A.BasicTransform]:
        sigma = (noise / 255,) * 2
        return [A.GaussNoise(std_range=sigma, p=1), A.ImageCompression(quality_range=(quality, quality), p=1)]

    blur = A.GaussianBlur(sigma_limit=(1, 1), p=1)
    steps = {
        "night": [blur, A.MultiplicativeNoise((0.1, 0.2), per_channel=True, p=1), *noise_and_jpeg(6, 60)],
        "fog": [blur, A.RandomBrightnessContrast((0.4, 0.6), (-0.8, -0.55), p=1), *noise_and_jpeg(2, 80)],
        "motion": [A.MotionBlur((5, 15), p=1), *noise_and_jpeg(3, 75)],
    }
    return A.Compose(steps[name])
