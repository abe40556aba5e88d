"""CycleGAN. In the paper's names, G is `forward`, F is `backward`, X the source and Y the target."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import l1_loss

from pixel_adapt.adapter import Adapter
from pixel_adapt.methods import FitTask
from pixel_adapt.training.loop import train
from pixel_adapt.training.machine import Machine
from pixel_adapt.training.patchgan import discriminator_loss, least_squares
from pixel_adapt.training.translation import TranslationGame, TranslationSettings, translation_settings


def fit_cyclegan(task: FitTask) -> Adapter:
    return train(CycleGan, task, translation_settings(task))


class CycleGan(TranslationGame):
    def __init__(self, task: FitTask, settings: TranslationSettings, machine: Machine) -> None:
        super().__init__(task, settings, machine)
        self.backward = self.generator("backward")
        self.judge_source, self.judge_target = self.discriminator("judge_source"), self.discriminator("judge_target")
        self.generator_step = self.adam("generators", [*self.forward.weights.values(), *self.backward.weights.values()])
        self.judge_step = self.adam("judges", [*self.judge_source.parameters(), *self.judge_target.parameters()])
        self.pools: list[list[Tensor]] = [[], []]

    def round(self, source: Tensor, target: Tensor, rng: np.random.Generator) -> dict[str, Tensor]:
        settings, both = self.settings, torch.cat([source, target])
        with self.machine.autocast():
            (fake_target, same_target), (same_source, fake_source) = (
                self.forward(both).chunk(2),
                self.backward(both).chunk(2),
            )
            gan = least_squares(self.judge_target(fake_target), 1) + least_squares(self.judge_source(fake_source), 1)
            cycle = l1_loss(self.backward(fake_target), source) + l1_loss(self.forward(fake_source), target)
            identity = l1_loss(same_target, target) + l1_loss(same_source, source)
        # Equation 1
        self.machine.descend(
            self.generator_step, gan + settings.cycle_weight * cycle + settings.identity_weight * identity
        )
        with self.machine.autocast():
            judges = discriminator_loss(self.judge_source, source, mix(self.pools[0], fake_source, settings.pool, rng))
            judges += discriminator_loss(self.judge_target, target, mix(self.pools[1], fake_target, settings.pool, rng))
        self.machine.descend(self.judge_step, judges)
        return {"gan": gan, "cycle": cycle, "identity": identity, "discriminator": judges}

    def own_state(self) -> Any:
        return [[fake.cpu() for fake in pool] for pool in self.pools]

    def restore_own_state(self, state: Any) -> None:
        self.pools = [[fake.to(self.machine.device) for fake in pool] for pool in state]


def mix(pool: list[Tensor], fakes: Tensor, size: int, rng: np.random.Generator) -> Tensor:
    """Once the pool is full, half of the fakes change places with an earlier one."""
    shown = []
    for fake in fakes.detach().split(1):
        fake = fake.clone()
        if len(pool) < size:
            pool.append(fake)
        elif size and rng.random() < 0.5:
            place = rng.integers(size)
            fake, pool[place] = pool[place], fake
        shown.append(fake)
    return torch.cat(shown)
