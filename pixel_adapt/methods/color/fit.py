"""Two-stage training: the discriminator first learns what wrong colours look like, then meets the generator."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import softplus

from pixel_adapt import console
from pixel_adapt.color.operations import adjust
from pixel_adapt.color.thumbnail import Thumbnail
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
    averaging: float = 0
    """Decay of the moving average of the generator's weights."""


PRESETS = {
    "default": ColorSettings(16, 1e-3, limit=0.6, steps=1000, spread_penalty=8, size_penalty=1, averaging=0.995),
    # Appendix C. Adam's β1 is 0.5 in both.
    "paper": ColorSettings(8, 2e-4, limit=1, epochs=100),
}


def fit_color(task: FitTask) -> GeneratedColor:
    settings = task.settings(PRESETS)
    source, target = read_thumbnails(task)
    steps = settings.steps or settings.epochs * -(-len(source) // settings.batch)
    gan = _ColorGan(settings, task.seed)
    for _ in console.track(range(steps // 2), "Teaching the discriminator", steps // 2):
        real = gan.batch(target)
        gan.train_discriminator(real, [gan.perturbed(real)])
    for _ in console.track(range(steps), "Training the generator", steps):
        real, fake = gan.batch(target), gan.train_generator(gan.batch(source))
        gan.train_discriminator(real, [fake, gan.perturbed(real)])
    weights = {name: value.numpy() for name, value in gan.average.items()}
    alphas = np.stack([generate(weights, small.pixels, settings.limit) for small in source])
    if not np.isfinite(alphas).all():
        raise InputError("The colour fit diverged. Try another seed, or the color-plus method.")
    return GeneratedColor(weights, settings.limit, np.stack([alphas.mean(axis=0), alphas.std(axis=0)]))


class _ColorGan:
    def __init__(self, settings: ColorSettings, seed: int) -> None:
        self.settings, self.rng = settings, np.random.default_rng(seed)
        self.generator, self.discriminator = self._network(3, last_scale=0), self._network(1, last_scale=1)
        self.average = {name: value.detach().clone() for name, value in self.generator.items()}
        self.generator_step, self.discriminator_step = (
            torch.optim.Adam(list(network.values()), settings.learning_rate, betas=(0.5, 0.999))
            for network in (self.generator, self.discriminator)
        )

    def batch(self, thumbnails: list[Thumbnail]) -> torch.Tensor:
        images = (thumbnails[index].pixels for index in self.rng.integers(len(thumbnails), size=self.settings.batch))
        return torch.from_numpy(np.stack([self.rng.choice(pixels, PIXELS_PER_IMAGE, axis=1) for pixels in images]))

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
