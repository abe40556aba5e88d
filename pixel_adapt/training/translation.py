"""What CycleGAN and CUT share: their recipe, networks, crops and schedule."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import torch

from pixel_adapt.errors import InputError
from pixel_adapt.generators.resnet import STRIDE, Resnet, initial_weights
from pixel_adapt.generators.resnet_adapter import ResnetAdapter, ResnetLayout
from pixel_adapt.generators.tiling import to_tensor
from pixel_adapt.methods import FitTask
from pixel_adapt.runs.shipped_configs import SHIPPED
from pixel_adapt.settings import read_settings, setting, with_changes
from pixel_adapt.training.crop_supply import CropSupply, squared_to
from pixel_adapt.training.game import Game, LoopSettings, as_arrays, follow, placed
from pixel_adapt.training.layers import CDOD_SIDE, check_crop, parse_layers
from pixel_adapt.training.machine import Machine
from pixel_adapt.training.patchgan import Detail, patchgan


@dataclass(frozen=True)
class TranslationSettings(LoopSettings, ResnetLayout):
    """configs/fit/paper.yaml explains each."""

    discriminator: str = "SD"
    discriminator_width: float = setting(1, 0.01, 4)
    discriminator_norm: str = setting("instance", choices=("instance", "batch", "none"))
    discriminator_sees: str = setting("pixels", choices=("pixels", "detail"))
    crop: int = setting(256, 16, 2048)
    grid: int = setting(1, 1, 256)
    flip: bool = True
    decay_from: float = setting(0.5, 0, 1)
    averaging: float = setting(0, 0, 0.9999)
    cycle_weight: float = setting(10, 0, 1000)
    identity_weight: float = setting(5, 0, 1000)
    pool: int = setting(50, 0, 1000)
    nce_weight: float = setting(1, 0, 1000)
    nce_patches: int = setting(256, 2, 4096)
    nce_width: int = setting(256, 1, 4096)
    nce_temperature: float = setting(0.07, 0.001, 10)


def translation_settings(task: FitTask) -> TranslationSettings:
    paper = with_changes(TranslationSettings(), read_settings(SHIPPED / "fit" / "paper.yaml"))
    return task.settings({"default": with_changes(paper, read_settings(SHIPPED / "fit" / "cpu.yaml")), "paper": paper})


class TranslationGame(Game):
    def __init__(self, task: FitTask, settings: TranslationSettings, machine: Machine) -> None:
        super().__init__(settings, machine)
        self.settings = settings
        self.steps = settings.step_count(max(len(task.source), len(task.target)), machine.size)
        self.layout = ResnetLayout(**{field.name: getattr(settings, field.name) for field in fields(ResnetLayout)})
        self.layers = parse_layers(settings.discriminator, settings.discriminator_width)
        check_crop(self.layers, settings.crop)
        if settings.crop % STRIDE:
            raise InputError(f"crop must be a multiple of {STRIDE}, not {settings.crop}.")
        resize = squared_to(CDOD_SIDE) if settings.discriminator.strip().upper() == "CDOD" else None
        self.supplies = [
            CropSupply(task.source, "source", settings.crop, settings.grid, None, resize),
            CropSupply(task.target, "target", settings.crop, settings.grid, task.target_region, resize),
        ]
        self.randomness = torch.Generator().manual_seed(task.seed)
        self.forward = self.generator("forward")
        self.average = self.average_of(self.forward.weights)

    def generator(self, name: str) -> Resnet:
        return Resnet(self.layout, self.network(name, initial_weights(self.layout, self.randomness)))

    def discriminator(self, name: str) -> torch.nn.Module:
        network = patchgan(self.layers, self.settings.discriminator_norm, self.randomness)
        if self.settings.discriminator_sees == "detail":
            network.insert(0, Detail())
        self.parts[name] = placed(network, self.machine.device)
        return self.parts[name]

    def draw(self, step: int, rng: np.random.Generator) -> Any:
        return [supply.batch(self.settings.batch, rng, self.settings.flip) for supply in self.supplies], rng

    def play(self, batch: Any, progress: float) -> dict[str, torch.Tensor]:
        crops, rng = batch
        rate = self.settings.learning_rate * min(1, (1 - progress) / max(1 - self.settings.decay_from, 1e-9))
        for part in self.parts.values():
            for group in getattr(part, "param_groups", []):
                group["lr"] = rate
        source, target = (to_tensor(side, self.machine.device) for side in crops)
        losses = self.round(source, target, rng)
        # Early on, the average must not be mostly the random start.
        follow(
            self.average, self.forward.weights, min(self.settings.averaging, 1 - 1 / (1 + progress * self.steps / 4))
        )
        return losses

    def round(self, source: torch.Tensor, target: torch.Tensor, rng: np.random.Generator) -> dict[str, torch.Tensor]:
        raise NotImplementedError

    def adapter(self) -> ResnetAdapter:
        return ResnetAdapter(self.layout, as_arrays(self.average))
