"""CycleGAN. In the paper's names, G is `generator`, F is `inverse_generator`, X the source and Y the target."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import l1_loss

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.methods.gan.accelerator import Accelerator
from pixel_adapt.methods.gan.loop import train
from pixel_adapt.methods.gan.patchgan import discriminator_loss, lsgan_loss
from pixel_adapt.methods.gan.translation import TranslationSettings, TranslationTrainer, translation_settings
from pixel_adapt.methods.task import FitTask


def fit_cyclegan(task: FitTask) -> Adapter:
    return train(CycleGan, task, translation_settings(task))


class CycleGan(TranslationTrainer):
    def __init__(self, task: FitTask, settings: TranslationSettings, accelerator: Accelerator) -> None:
        super().__init__(task, settings, accelerator)
        self.inverse_generator = self.build_generator("backward")
        self.source_discriminator, self.target_discriminator = (
            self.build_discriminator("source_discriminator"),
            self.build_discriminator("target_discriminator"),
        )
        self.generator_optimizer = self.build_adam(
            "generators", [*self.generator.weights.values(), *self.inverse_generator.weights.values()]
        )
        self.discriminator_optimizer = self.build_adam(
            "discriminators", [*self.source_discriminator.parameters(), *self.target_discriminator.parameters()]
        )
        self.pools: list[list[Tensor]] = [[], []]

    def update(self, source: Tensor, target: Tensor, rng: np.random.Generator) -> dict[str, Tensor]:
        settings, both = self.settings, torch.cat([source, target])
        with self.accelerator.autocast():
            (fake_target, same_target), (same_source, fake_source) = (
                self.generator(both).chunk(2),
                self.inverse_generator(both).chunk(2),
            )
            gan = lsgan_loss(self.target_discriminator(fake_target), 1) + lsgan_loss(
                self.source_discriminator(fake_source), 1
            )
            cycle = l1_loss(self.inverse_generator(fake_target), source) + l1_loss(self.generator(fake_source), target)
            identity = l1_loss(same_target, target) + l1_loss(same_source, source)
        # Equation 1
        self.accelerator.optimizer_step(
            self.generator_optimizer, gan + settings.cycle_weight * cycle + settings.identity_weight * identity
        )
        with self.accelerator.autocast():
            d_loss = discriminator_loss(
                self.source_discriminator, source, query_pool(self.pools[0], fake_source, settings.pool, rng)
            )
            d_loss += discriminator_loss(
                self.target_discriminator, target, query_pool(self.pools[1], fake_target, settings.pool, rng)
            )
        self.accelerator.optimizer_step(self.discriminator_optimizer, d_loss)
        return {"gan": gan, "cycle": cycle, "identity": identity, "discriminator": d_loss}

    def rank_state(self) -> Any:
        return [[fake.cpu() for fake in pool] for pool in self.pools]

    def load_rank_state(self, state: Any) -> None:
        self.pools = [[fake.to(self.accelerator.device) for fake in pool] for pool in state]


def query_pool(pool: list[Tensor], fakes: Tensor, size: int, rng: np.random.Generator) -> Tensor:
    """Once the pool is full, half of the fakes change places with an earlier one."""
    shown = []
    for fake in fakes.detach().split(1):
        # The scaler skips a step that overflowed. Its fake would also spoil the later steps that draw it.
        stored = fake.nan_to_num(0, 0, 0)
        if len(pool) < size:
            pool.append(stored)
        elif size and rng.random() < 0.5:
            place = rng.integers(size)
            fake, pool[place] = pool[place], stored
        shown.append(fake)
    return torch.cat(shown)
