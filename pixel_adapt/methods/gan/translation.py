"""What CycleGAN and CUT share: their recipe, networks, crops and schedule."""

from abc import abstractmethod
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import torch

from pixel_adapt.adapters.networks.resnet import STRIDE, Resnet, initial_weights
from pixel_adapt.adapters.networks.resnet_adapter import ResnetAdapter
from pixel_adapt.adapters.networks.resnet_layout import ResnetLayout
from pixel_adapt.adapters.networks.tiling import to_tensor
from pixel_adapt.errors import InputError
from pixel_adapt.io.settings import read_settings, setting, with_changes
from pixel_adapt.io.shipped_configs import SHIPPED
from pixel_adapt.methods.gan.accelerator import Accelerator
from pixel_adapt.methods.gan.crop_sampler import CropSampler, resize_to_square
from pixel_adapt.methods.gan.discriminator_specs import CDOD_SIDE, check_crop, parse_layers
from pixel_adapt.methods.gan.patchgan import HighPass, patchgan
from pixel_adapt.methods.gan.trainer import GanTrainer, LoopSettings, as_arrays, to_channels_last, update_ema
from pixel_adapt.methods.task import FitTask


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


class TranslationTrainer(GanTrainer):
    def __init__(self, task: FitTask, settings: TranslationSettings, accelerator: Accelerator) -> None:
        super().__init__(settings, accelerator)
        self.settings = settings
        self.steps = settings.step_count(max(len(task.source), len(task.target)), accelerator.size)
        self.layout = ResnetLayout(**{field.name: getattr(settings, field.name) for field in fields(ResnetLayout)})
        self.layers = parse_layers(settings.discriminator, settings.discriminator_width)
        check_crop(self.layers, settings.crop)
        if settings.crop % STRIDE:
            raise InputError(f"crop must be a multiple of {STRIDE}, not {settings.crop}.")
        resize = resize_to_square(CDOD_SIDE) if settings.discriminator.strip().upper() == "CDOD" else None
        self.samplers = [
            CropSampler(task.source, "source", settings.crop, settings.grid, None, resize),
            CropSampler(task.target, "target", settings.crop, settings.grid, task.target_region, resize),
        ]
        self.torch_rng = torch.Generator().manual_seed(task.seed)
        self.generator = self.build_generator("forward")
        self.ema = self.build_ema(self.generator.weights)

    def build_generator(self, name: str) -> Resnet:
        return Resnet(self.layout, self.register_weights(name, initial_weights(self.layout, self.torch_rng)))

    def build_discriminator(self, name: str) -> torch.nn.Module:
        network = patchgan(self.layers, self.settings.discriminator_norm, self.torch_rng)
        if self.settings.discriminator_sees == "detail":
            network.insert(0, HighPass())
        self.checkpointables[name] = to_channels_last(network, self.accelerator.device)
        return self.checkpointables[name]

    def sample_batch(self, step: int, rng: np.random.Generator) -> Any:
        return [sampler.batch(self.settings.batch, rng, self.settings.flip) for sampler in self.samplers], rng

    def train_step(self, batch: Any, progress: float) -> dict[str, torch.Tensor]:
        crops, rng = batch
        rate = self.settings.learning_rate * min(1, (1 - progress) / max(1 - self.settings.decay_from, 1e-9))
        for part in self.checkpointables.values():
            for group in getattr(part, "param_groups", []):
                group["lr"] = rate
        source, target = (to_tensor(side, self.accelerator.device) for side in crops)
        losses = self.update(source, target, rng)
        # Early on, the average must not be mostly the random start.
        update_ema(
            self.ema, self.generator.weights, min(self.settings.averaging, 1 - 1 / (1 + progress * self.steps / 4))
        )
        return losses

    @abstractmethod
    def update(self, source: torch.Tensor, target: torch.Tensor, rng: np.random.Generator) -> dict[str, torch.Tensor]:
        """One optimizer step of the generators and of the discriminators."""

    def adapter(self) -> ResnetAdapter:
        return ResnetAdapter(self.layout, as_arrays(self.ema))
