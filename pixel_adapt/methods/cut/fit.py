"""CUT: one generator, held to its input by a contrastive loss between patches at the same place."""

from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pixel_adapt.adapter import Adapter
from pixel_adapt.methods import FitTask
from pixel_adapt.training.loop import train
from pixel_adapt.training.machine import Machine
from pixel_adapt.training.patchgan import discriminator_loss, least_squares
from pixel_adapt.training.translation import TranslationGame, TranslationSettings, translation_settings


def fit_cut(task: FitTask) -> Adapter:
    return train(Cut, task, translation_settings(task))


class Cut(TranslationGame):
    def __init__(self, task: FitTask, settings: TranslationSettings, machine: Machine) -> None:
        super().__init__(task, settings, machine)
        self.judge = self.discriminator("judge")
        heads, width = {}, settings.nce_width
        for layer, channels in enumerate([3, 2 * settings.width, *[4 * settings.width] * 3]):
            for name, inputs in ((f"inner{layer}", channels), (f"outer{layer}", width)):
                heads[name] = 0.02 * torch.randn(width, inputs, generator=self.randomness)
                heads[f"{name}_bias"] = torch.zeros(width)
        self.heads = self.network("heads", heads)
        self.generator_step = self.adam("generator", [*self.forward.weights.values(), *self.heads.values()])
        self.judge_step = self.adam("judges", self.judge.parameters())

    def round(self, source: Tensor, target: Tensor, rng: np.random.Generator) -> dict[str, Tensor]:
        both = torch.cat([source, target])
        with self.machine.autocast():
            translated = self.forward(both)
            fake = translated[: len(source)]
            judge = discriminator_loss(self.judge, target, fake)
        self.machine.descend(self.judge_step, judge)
        with self.machine.autocast():
            gan = least_squares(self.judge(fake), 1)
            # The target's half is the identity term; the two halves count equally.
            nce = self._contrast(both, translated, rng)
        self.machine.descend(self.generator_step, gan + self.settings.nce_weight * nce)
        return {"gan": gan, "nce": nce, "discriminator": judge}

    def _contrast(self, before: Tensor, after: Tensor, rng: np.random.Generator) -> Tensor:
        with torch.no_grad():
            originals = self._features(before)
        losses = []
        for layer, (original, changed) in enumerate(zip(originals, self._features(after), strict=True)):
            places = torch.from_numpy(rng.permutation(original[0, 0].numel())[: self.settings.nce_patches])
            keys, queries = (self._embed(layer, features, places) for features in (original, changed))
            losses.append(patch_nce(queries, keys.detach(), self.settings.nce_temperature))
        return torch.stack(losses).mean()

    def _features(self, images: Tensor) -> list[Tensor]:
        """The pixels, both downsampling layers, the first residual block and the middle one."""
        encoded = list(islice(self.forward.encode(images), 3 + self.layout.blocks // 2))
        return [images, *encoded[:3], encoded[-1]]

    def _embed(self, layer: int, features: Tensor, places: Tensor) -> Tensor:
        values = features.flatten(2).transpose(1, 2)[:, places.to(features.device)]
        values = F.linear(values, self.heads[f"inner{layer}"], self.heads[f"inner{layer}_bias"]).relu()
        values = F.linear(values, self.heads[f"outer{layer}"], self.heads[f"outer{layer}_bias"])
        return F.normalize(values.float(), dim=-1, eps=1e-7)


def patch_nce(queries: Tensor, keys: Tensor, temperature: float) -> Tensor:
    """For images×patches×features: each query must pick the key of its own place among those of its image."""
    similarity = (queries @ keys.transpose(1, 2)).float() / temperature
    return -similarity.log_softmax(dim=2).diagonal(dim1=1, dim2=2).mean()
