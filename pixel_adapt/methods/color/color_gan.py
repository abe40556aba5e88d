"""Two-stage training: the discriminator first learns what wrong colours look like, then meets the generator."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch.nn.functional import softplus

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.color.color_gan import ColorGanAdapter
from pixel_adapt.adapters.color.color_gan_network import generate, layer_shapes, run_network
from pixel_adapt.adapters.color.operations import adjust
from pixel_adapt.io.settings import setting
from pixel_adapt.methods.color.thumbnails import read_thumbnails
from pixel_adapt.methods.gan.accelerator import Accelerator
from pixel_adapt.methods.gan.loop import train
from pixel_adapt.methods.gan.trainer import GanTrainer, LoopSettings, as_arrays, update_ema
from pixel_adapt.methods.task import FitTask

PIXELS_PER_IMAGE = 128  # drawn anew in each step
PERTURBATION = 0.6  # the strongest α of the first stage's wrong colours


@dataclass(frozen=True)
class ColorSettings(LoopSettings):
    """`steps` and `epochs` count the second stage. The first is half as long."""

    limit: float = setting(1, 0, 1)
    """The largest α that the generator may choose."""
    spread_penalty: float = setting(0, 0, 1000)
    """On the variance of α between images. Without it, a grey overcast sky is painted blue to match the target."""
    size_penalty: float = setting(0, 0, 1000)
    weakest: float = setting(1, 0, 1)
    """When applied, the three α are scaled by a factor drawn between this and 1."""
    averaging: float = setting(0, 0, 0.9999)
    """Decay of the moving average of the generator's weights."""


_BASE = ColorSettings(precision="fp32", reviews=3)
_REGULARIZED = replace(
    _BASE, steps=600, batch=16, learning_rate=1e-3, limit=0.6, spread_penalty=8, size_penalty=1, averaging=0.99
)
PRESETS = {
    # A generator cannot tell a cloudier target from a duller camera, so training keeps some of the source's colours.
    "default": replace(_REGULARIZED, size_penalty=4, weakest=0),
    "style": _REGULARIZED,
    # Appendix C
    "paper": replace(_BASE, epochs=100, batch=8, learning_rate=2e-4),
}


def fit_color(task: FitTask) -> Adapter:
    return train(_ColorGan, task, task.settings(PRESETS))


class _ColorGan(GanTrainer):
    adapts_texture = False

    def __init__(self, task: FitTask, settings: ColorSettings, accelerator: Accelerator) -> None:
        super().__init__(settings, accelerator)
        self.settings, self.rng = settings, np.random.default_rng(task.seed)
        self.source, self.target = ([small.lit for small in side] for side in read_thumbnails(task))
        second_stage = settings.step_count(len(self.source), accelerator.size)
        self.steps = second_stage + second_stage // 2
        self.first_stage = second_stage // 2 / self.steps
        self.generator = self.register_weights("generator", self._initial(3, last_scale=0))
        self.discriminator = self.register_weights("discriminator", self._initial(1, last_scale=1))
        self.ema = self.build_ema(self.generator)
        self.generator_optimizer = self.build_adam("generator_optimizer", self.generator.values())
        self.discriminator_optimizer = self.build_adam("discriminator_optimizer", self.discriminator.values())
        if accelerator.rank:
            self.rng = np.random.default_rng([task.seed, accelerator.rank])

    def train_step(self, batch: None, progress: float) -> dict[str, torch.Tensor]:
        real = self.sample_pixels(self.target)
        fakes = [] if progress < self.first_stage else [self.train_generator(self.sample_pixels(self.source))]
        return {"discriminator": self.train_discriminator(real, [*fakes, self.perturbed(real)])}

    def adapter(self) -> ColorGanAdapter:
        weights, settings = as_arrays(self.ema), self.settings
        alphas = np.stack([generate(weights, pixels, settings.limit) for pixels in self.source])
        tensors = weights | {"typical": np.stack([alphas.mean(axis=0), alphas.std(axis=0)])}
        return ColorGanAdapter.restore({"limit": settings.limit, "weakest": settings.weakest}, tensors)

    def rank_state(self) -> Any:
        return json.dumps(self.rng.bit_generator.state)

    def load_rank_state(self, state: Any) -> None:
        self.rng.bit_generator.state = json.loads(state)

    def sample_pixels(self, images: list[np.ndarray]) -> torch.Tensor:
        drawn = (images[index] for index in self.rng.integers(len(images), size=self.settings.batch))
        colors = np.stack([self.rng.choice(pixels, PIXELS_PER_IMAGE, axis=1) for pixels in drawn])
        return torch.from_numpy(colors).to(self.accelerator.device)

    def perturbed(self, real: torch.Tensor) -> torch.Tensor:
        alphas = self.rng.uniform(-PERTURBATION, PERTURBATION, (len(real), 3))
        return adjust(real, real.new_tensor(alphas))

    def train_discriminator(self, real: torch.Tensor, fakes: list[torch.Tensor]) -> torch.Tensor:
        with self.accelerator.autocast():
            scores = run_network(self.discriminator, torch.cat([real, *fakes]))
            loss = softplus(-scores[: len(real)]).mean() + softplus(scores[len(real) :]).mean()
        self.accelerator.optimizer_step(self.discriminator_optimizer, loss)
        return loss

    def train_generator(self, source: torch.Tensor) -> torch.Tensor:
        """One step; returns the adapted batch."""
        settings = self.settings
        with self.accelerator.autocast():
            alphas = generate(self.generator, source, settings.limit)
            fake = adjust(source, alphas)
            spread = alphas.var(0).sum() if len(alphas) > 1 else 0
            penalty = settings.spread_penalty * spread + settings.size_penalty * alphas.square().sum(1).mean()
            loss = softplus(-run_network(self.discriminator, fake)).mean() + penalty
        self.accelerator.optimizer_step(self.generator_optimizer, loss)
        update_ema(self.ema, self.generator, settings.averaging)
        return fake.detach()

    def _initial(self, outputs: int, last_scale: float) -> dict[str, torch.Tensor]:
        """He-initialised weights. A last layer of 0 starts the generator as the identity."""
        weights = {}
        for name, shape in layer_shapes(outputs).items():
            scale = (2 / shape[1]) ** 0.5 if name.startswith("weight") else 0.3
            values = self.rng.normal(0, scale, shape) * (last_scale if name.endswith("3") else 1)
            weights[name] = torch.tensor(values, dtype=torch.float32)
        return weights
