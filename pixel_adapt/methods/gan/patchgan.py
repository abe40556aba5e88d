"""The PatchGAN discriminator and its losses."""

from collections.abc import Sequence

import torch
from torch import nn

from pixel_adapt.methods.gan.discriminator_specs import Conv

HIGH_PASS_GAIN = 60  # the scale is linear up to about 2 levels of 255


def patchgan(layers: Sequence[Conv], norm: str, generator: torch.Generator, inputs: int = 3) -> nn.Sequential:
    """`norm` is instance, which gives the paper's Table I, batch, as in its Fig. 3, or none."""
    modules: list[nn.Module] = []
    for depth, layer in enumerate(layers):
        is_last = depth == len(layers) - 1
        has_norm = depth > 0 and not is_last and norm != "none"
        conv = nn.Conv2d(inputs, layer.channels, layer.kernel, layer.stride, 1, bias=not (has_norm and norm == "batch"))
        conv.weight.data = 0.02 * torch.randn(conv.weight.shape, generator=generator)
        if conv.bias is not None:
            nn.init.zeros_(conv.bias)
        modules.append(conv)
        if has_norm:
            instance = nn.InstanceNorm2d(layer.channels)
            modules.append(nn.BatchNorm2d(layer.channels, track_running_stats=False) if norm == "batch" else instance)
        modules += [] if is_last else [nn.LeakyReLU(0.2)]
        inputs = layer.channels
    return nn.Sequential(*modules)


class HighPass(nn.Module):
    """Each pixel less the mean of its 3×3 neighbourhood, on a scale where faint and strong detail both count.

    A discriminator needs thousands of steps to learn this filter. It widens the receptive field by 2 pixels.
    """

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        # In half precision, the mean's rounding is as large as the faint detail.
        images = images.float()
        return torch.asinh(
            HIGH_PASS_GAIN * (images - nn.functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False))
        )


def lsgan_loss(scores: torch.Tensor, label: float) -> torch.Tensor:
    return (scores.float() - label).square().mean()


def discriminator_loss(discriminator: nn.Module, real: torch.Tensor, fake: torch.Tensor) -> torch.Tensor:
    """Halved, as in CycleGAN, so that it learns more slowly than the generator."""
    return (lsgan_loss(discriminator(real), 1) + lsgan_loss(discriminator(fake.detach()), 0)) / 2
