"""`pixel_adapt.calibrate` on torchvision's ResNets, whose time does not depend on their weights."""

import numpy as np
import torch
import torchvision

import pixel_adapt
from benchmarks.speed.material import Material
from benchmarks.speed.measuring import added_megabytes, once, one_thread, row, table

# Depth, the frames' size, and their number
CASES = [(18, "256×256", 64), (18, "256×256", 640), (18, "2048×1024", 64), (18, "24 MP", 64), (50, "256×256", 64)]


def transform(image: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(image).permute(2, 0, 1).float().div_(64).sub_(2)


def run(material: Material) -> None:
    table(
        "Calibration under camera F, on one core", "", "Seconds", "As training steps on two 256×256 images", "MB added"
    )
    for depth, size, count in CASES:
        row(f"ResNet-{depth}, {count} frames of {size}", *_measured(depth, [material.frame(size)] * count))


def _measured(depth: int, frames: list[np.ndarray]) -> tuple[float, float, float]:
    backbone, times = torch.nn.Sequential(*list(torchvision.models.get_model(f"resnet{depth}").children())[:-2]), []
    with one_thread():
        step = min(once(lambda: backbone(torch.randn(2, 3, 256, 256)).sum().backward()) for _ in range(3))
        memory = added_megabytes(
            lambda: times.append(once(lambda: pixel_adapt.calibrate(backbone, frames, "camera:F", transform)))
        )
    return times[0] / 1000, times[0] / step, memory
