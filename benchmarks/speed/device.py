"""Generators, calibration and GAN training: on a GPU if there is one, and else on the CPU device. It needs no host."""

import copy
import time
from collections.abc import Callable

import numpy as np
import torch
import torchvision

import pixel_adapt
from benchmarks.speed.calibration import transform
from benchmarks.speed.material import Material
from benchmarks.speed.measuring import row, table, with_ratio
from pixel_adapt.io.pretrained import timm_weights
from pixel_adapt.methods.gan.accelerator import Accelerator
from pixel_adapt.methods.gan.cyclegan import CycleGan
from pixel_adapt.methods.gan.translation import translation_settings
from pixel_adapt.methods.task import FitTask
from pixel_adapt.runtime.devices import choose_device

GAN_STEPS = 60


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

    table("A step of the paper's CycleGAN", "", "ms")
    row("fp32", plain := _step_milliseconds(material, device, "fp32"))
    row("default", with_ratio(_step_milliseconds(material, device, "auto"), plain))


def _step_milliseconds(material: Material, device: str, precision: str) -> float:
    """The trainer's own steps, with no loop around them that could stop early."""
    task = FitTask(material.target_photos[::2], material.target_photos[1::2], 0, preset="paper")
    trainer = CycleGan(task, translation_settings(task), Accelerator(device, precision, False))
    batches = [trainer.sample_batch(step, np.random.default_rng(step)) for step in range(GAN_STEPS)]

    def train() -> np.ndarray:
        losses = [sum(trainer.train_step(batch, 0).values()).detach() for batch in batches]
        return np.asarray_chkfinite(torch.stack(losses).float().cpu())

    return _milliseconds(train) / GAN_STEPS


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
