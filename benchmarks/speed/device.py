"""Generators, calibration and GAN training: on a GPU if there is one, and else on the CPU device. It needs no host."""

import copy
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import torch
import torchvision

import pixel_adapt
from benchmarks.speed.calibration import transform
from benchmarks.speed.material import Material
from benchmarks.speed.measuring import row, table, with_ratio
from pixel_adapt.errors import FitFailed
from pixel_adapt.io.pretrained import timm_weights
from pixel_adapt.runtime.devices import choose_device


def run(material: Material) -> None:
    device = choose_device("auto")
    size = "256×256" if device == "cpu" else "2048×1024"
    frame = material.frame(size)
    table(f"On {device}, at {size}", "", "ms a frame", "Mean difference from the CPU's result, in levels")

    for name, generator in {"compact": material.adapters["compact"], "ResNet-9": material.resnet}.items():
        moved = generator.to(device)
        row(name, _milliseconds(lambda moved=moved: moved(frame, 0)), _difference(moved(frame, 0), generator(frame, 0)))
    if device == "cpu":
        return
    _calibration(material, device)

    def step_milliseconds(precision: str) -> float:
        """A longer fit less a shorter one, which leaves out the start."""
        seconds = []
        for steps in (50, 50, 250):  # the first loads the GPU's libraries
            settings, started = {"steps": steps, "reviews": 1, "precision": precision}, time.perf_counter()
            with suppress(FitFailed):  # so short a fit fails its one validation, after the last step
                pixel_adapt.fit(material.source, material.target, "cyclegan", preset="paper", settings=settings)
            seconds.append(time.perf_counter() - started)
        return 1000 * (seconds[2] - seconds[1]) / 200

    table("A step of the paper's CycleGAN", "", "ms")
    row("fp32", plain := step_milliseconds("fp32"))
    row("default", with_ratio(step_milliseconds("auto"), plain))


def _calibration(material: Material, device: str) -> None:
    """Random weights behave unlike trained ones, so this takes ImageNet's."""
    table("Calibration under camera F", "", f"Seconds on {device}", "On the CPU", "Error left", "After the CPU's")
    clean = [photo[:256, :256] for photo in material.target_photos[:8]]
    seen = [pixel_adapt.load("camera:F")(photo, 0) for photo in clean]
    for depth in (18, 50):
        model = torchvision.models.get_model(f"resnet{depth}").eval()
        model.load_state_dict(timm_weights(f"timm://resnet{depth}.a1_in1k"), False)
        original, seconds, errors = torch.nn.Sequential(*list(model.children())[:-2]), {}, {}
        wanted = _features(original, clean)
        for place in (device, device, "cpu"):  # the first call loads the GPU's libraries
            backbone, started = copy.deepcopy(original).to(place), time.perf_counter()
            pixel_adapt.calibrate(backbone, material.source, "camera:F", transform)
            seconds[place] = time.perf_counter() - started
            after, before = ((_features(one, seen) - wanted).square().sum() for one in (backbone.cpu(), original))
            errors[place] = f"{after / before:.1%}"
        row(f"ResNet-{depth}", *seconds.values(), *errors.values())


@torch.no_grad()
def _features(backbone: torch.nn.Module, images: list[np.ndarray]) -> torch.Tensor:
    return backbone(torch.stack([transform(image) for image in images]))


def _milliseconds(work: Callable[[], np.ndarray]) -> float:
    """On the clock. Each result comes back to the CPU, which waits for the device."""
    work()
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def _difference(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.abs(first.astype(int) - second).mean())
