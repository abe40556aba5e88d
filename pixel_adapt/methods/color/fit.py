"""Two-stage training: the discriminator first learns what wrong colours look like, then meets the generator."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.nn.functional import softplus

from pixel_adapt import console
from pixel_adapt.color.operations import adjust
from pixel_adapt.errors import InputError
from pixel_adapt.methods import FitTask
from pixel_adapt.methods.color.adapter import GeneratedColor
from pixel_adapt.methods.color.network import generate, layer_shapes, run_network
from pixel_adapt.methods.thumbnails import read_thumbnails

PIXELS_PER_IMAGE = 128  # drawn anew in each step
PERTURBATION = 0.6  # the strongest α of the first stage's wrong colours


@dataclass(frozen=True)
class ColorSettings:
    batch: int
    learning_rate: float
    limit: float
    """The largest α that the generator may choose."""
    steps: int = 0
    epochs: int = 0
    """Of the second stage, over the source, if `steps` is 0. The first stage is half as long."""
    spread_penalty: float = 0
    """On the variance of α between images. Without it, a grey overcast sky is painted blue to match the target."""
    size_penalty: float = 0
    weakest: float = 1
    """When applied, the three α are scaled by a factor drawn between this and 1."""
    averaging: float = 0
    """Decay of the moving average of the generator's weights."""


_STEADY = ColorSettings(16, 1e-3, limit=0.6, steps=600, spread_penalty=8, size_penalty=1, averaging=0.99)
PRESETS = {
    # A generator cannot tell a cloudier target from a duller camera, so training keeps some of the source's look.
    "default": replace(_STEADY, size_penalty=4, weakest=0),
    "style": _STEADY,
    # Appendix C. Adam's β1 is 0.5 in all.
    "paper": ColorSettings(8, 2e-4, limit=1, epochs=100),
}


def fit_color(task: FitTask) -> GeneratedColor:
    settings = task.settings(PRESETS)
    source, target = ([small.lit for small in side] for side in read_thumbnails(task))
    steps = settings.steps or settings.epochs * -(-len(source) // settings.batch)
    gan = _ColorGan(settings, task.seed)
    for _ in console.track(range(steps // 2), "Teaching the discriminator", steps // 2):
        real = gan.batch(target)
        gan.train_discriminator(real, [gan.perturbed(real)])
    for _ in console.track(range(steps), "Training the generator", steps):
        real, fake = gan.batch(target), gan.train_generator(gan.batch(source))
        gan.train_discriminator(real, [fake, gan.perturbed(real)])
    weights = {name: value.numpy() for name, value in gan.average.items()}
    alphas = np.stack([generate(weights, pixels, settings.limit) for pixels in source])
    if not np.isfinite(alphas).all():
        raise InputError("The colour fit diverged. Try another seed, or the color-plus method.")
    return GeneratedColor(
        weights, settings.limit, settings.weakest, np.stack([alphas.mean(axis=0), alphas.std(axis=0)])
    )


class _ColorGan:
    def __init__(self, settings: ColorSettings, seed: int) -> None:
        self.settings, self.rng = settings, np.random.default_rng(seed)
        self.generator, self.discriminator = self._network(3, last_scale=0), self._network(1, last_scale=1)
        self.average = {name: value.detach().clone() for name, value in self.generator.items()}
        self.generator_step, self.discriminator_step = (
            torch.optim.Adam(list(network.values()), settings.learning_rate, betas=(0.5, 0.999))
            for network in (self.generator, self.discriminator)
        )

    def batch(self, images: list[np.ndarray]) -> torch.Tensor:
        drawn = (images[index] for index in self.rng.integers(len(images), size=self.settings.batch))
        return torch.from_numpy(np.stack([self.rng.choice(pixels, PIXELS_PER_IMAGE, axis=1) for pixels in drawn]))

    def perturbed(self, real: torch.Tensor) -> torch.Tensor:
        alphas = self.rng.uniform(-PERTURBATION, PERTURBATION, (len(real), 3))
        return adjust(real, torch.from_numpy(alphas).float())

    def train_discriminator(self, real: torch.Tensor, wrong: list[torch.Tensor]) -> None:
        scores = run_network(self.discriminator, torch.cat([real, *wrong]))
        _descend(self.discriminator_step, softplus(-scores[: len(real)]).mean() + softplus(scores[len(real) :]).mean())

    def train_generator(self, source: torch.Tensor) -> torch.Tensor:
        """One step; returns the adapted batch."""
        settings = self.settings
        alphas = generate(self.generator, source, settings.limit)
        fake = adjust(source, alphas)
        penalty = settings.spread_penalty * alphas.var(0).sum() + settings.size_penalty * alphas.square().sum(1).mean()
        _descend(self.generator_step, softplus(-run_network(self.discriminator, fake)).mean() + penalty)
        for name, value in self.generator.items():
            self.average[name].lerp_(value.detach(), 1 - settings.averaging)
        return fake.detach()

    def _network(self, outputs: int, last_scale: float) -> dict[str, torch.Tensor]:
        """He-initialised weights. A last layer of 0 starts the generator as the identity."""
        weights = {}
        for name, shape in layer_shapes(outputs).items():
            scale = (2 / shape[1]) ** 0.5 if name.startswith("weight") else 0.3
            values = self.rng.normal(0, scale, shape) * (last_scale if name.endswith("3") else 1)
            weights[name] = torch.tensor(values, dtype=torch.float32, requires_grad=True)
        return weights


def _descend(optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
