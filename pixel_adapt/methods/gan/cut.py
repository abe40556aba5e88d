"""CUT: one generator, held to its input by a contrastive loss between patches at the same place."""

from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.methods.gan.accelerator import Accelerator
from pixel_adapt.methods.gan.loop import train
from pixel_adapt.methods.gan.patchgan import discriminator_loss, lsgan_loss
from pixel_adapt.methods.gan.translation import TranslationSettings, TranslationTrainer, translation_settings
from pixel_adapt.methods.task import FitTask


def fit_cut(task: FitTask) -> Adapter:
    return train(Cut, task, translation_settings(task))


class Cut(TranslationTrainer):
    def __init__(self, task: FitTask, settings: TranslationSettings, accelerator: Accelerator) -> None:
        super().__init__(task, settings, accelerator)
        self.discriminator = self.build_discriminator("discriminator")
        heads, width = {}, settings.nce_width
        for layer, channels in enumerate([3, 2 * settings.width, *[4 * settings.width] * 3]):
            for name, inputs in ((f"inner{layer}", channels), (f"outer{layer}", width)):
                heads[name] = 0.02 * torch.randn(width, inputs, generator=self.torch_rng)
                heads[f"{name}_bias"] = torch.zeros(width)
        self.heads = self.register_weights("heads", heads)
        self.generator_optimizer = self.build_adam(
            "generator", [*self.generator.weights.values(), *self.heads.values()]
        )
        self.discriminator_optimizer = self.build_adam("discriminator_optimizer", self.discriminator.parameters())

    def update(self, source: Tensor, target: Tensor, rng: np.random.Generator) -> dict[str, Tensor]:
        both = torch.cat([source, target])
        with self.accelerator.autocast():
            translated = self.generator(both)
            fake = translated[: len(source)]
            d_loss = discriminator_loss(self.discriminator, target, fake)
        self.accelerator.optimizer_step(self.discriminator_optimizer, d_loss)
        with self.accelerator.autocast():
            gan = lsgan_loss(self.discriminator(fake), 1)
            # The target's half is the identity term; the two halves count equally.
            nce = self._nce_loss(both, translated, rng)
        self.accelerator.optimizer_step(self.generator_optimizer, gan + self.settings.nce_weight * nce)
        return {"gan": gan, "nce": nce, "discriminator": d_loss}

    def _nce_loss(self, before: Tensor, after: Tensor, rng: np.random.Generator) -> Tensor:
        with torch.no_grad():
            originals = self._features(before)
        losses = []
        for layer, (original, changed) in enumerate(zip(originals, self._features(after), strict=True)):
            positions = torch.from_numpy(rng.permutation(original[0, 0].numel())[: self.settings.nce_patches])
            keys, queries = (self._embed(layer, features, positions) for features in (original, changed))
            losses.append(patch_nce(queries, keys.detach(), self.settings.nce_temperature))
        return torch.stack(losses).mean()

    def _features(self, images: Tensor) -> list[Tensor]:
        """The pixels, both downsampling layers, the first residual block and the middle one."""
        encoded = list(islice(self.generator.encode(images), 3 + self.layout.blocks // 2))
        return [images, *encoded[:3], encoded[-1]]

    def _embed(self, layer: int, features: Tensor, positions: Tensor) -> Tensor:
        values = features.flatten(2).transpose(1, 2)[:, positions.to(features.device)]
        values = F.linear(values, self.heads[f"inner{layer}"], self.heads[f"inner{layer}_bias"]).relu()
        values = F.linear(values, self.heads[f"outer{layer}"], self.heads[f"outer{layer}_bias"])
        return F.normalize(values.float(), dim=-1, eps=1e-7)


def patch_nce(queries: Tensor, keys: Tensor, temperature: float) -> Tensor:
    """For images×patches×features: each query must pick the key of its own place among those of its image."""
    # The low temperature would magnify the rounding of half precision.
    with torch.autocast(queries.device.type, enabled=False):
        similarity = queries @ keys.transpose(1, 2) / temperature
    return -similarity.log_softmax(dim=2).diagonal(dim1=1, dim2=2).mean()
