"""Two stages: imitate the fitted camera on source crops, then train against a shallow discriminator on the target."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.chain import Chain
from pixel_adapt.adapters.jpeg_transforms import BLOCK_DCT
from pixel_adapt.adapters.networks.compact import STRIDE, generate
from pixel_adapt.adapters.networks.compact_adapter import CompactAdapter
from pixel_adapt.adapters.networks.planes import to_ycc
from pixel_adapt.errors import InputError
from pixel_adapt.io.settings import setting
from pixel_adapt.methods.camera.fit import SampledSets, find_cameras
from pixel_adapt.methods.gan.accelerator import Accelerator
from pixel_adapt.methods.gan.compact_init import initial_weights
from pixel_adapt.methods.gan.crop_sampler import CropSampler
from pixel_adapt.methods.gan.discriminator_specs import check_crop, parse_layers
from pixel_adapt.methods.gan.loop import train
from pixel_adapt.methods.gan.patchgan import HighPass, discriminator_loss, lsgan_loss, patchgan
from pixel_adapt.methods.gan.trainer import (
    GanTrainer,
    LoopSettings,
    ValidationScore,
    as_arrays,
    to_channels_last,
    update_ema,
)
from pixel_adapt.methods.task import FitTask

REQUIRED_GAP_RATIO = 0.7
MARGIN = 8  # of a crop, where the generator sees mirrored pixels, is left out of the losses


@dataclass(frozen=True)
class CompactSettings(LoopSettings):
    imitation: float = setting(0.6, 0, 1)
    """The first stage's share of the steps. At 0 no camera is fitted, and training starts from no change."""
    crop: int = setting(64, 2 * STRIDE, 1024)
    discriminator: str = "32/2, 48/2, 1/1"
    adversarial_rate: float = setting(0.1, 0, 10)
    """A factor on the generator's learning rate in the second stage."""
    content_weight: float = setting(0.2, 0, 1000)
    """On the change in the means of 16×16 blocks, in levels."""
    averaging: float = setting(0.98, 0, 0.9999)


PRESETS = {"default": CompactSettings(steps=1000, batch=12, learning_rate=4e-3, precision="fp32", reviews=10)}


def fit_compact(task: FitTask) -> Adapter:
    return train(_CompactGan, task, task.settings(PRESETS))


class _CompactGan(GanTrainer):
    def __init__(self, task: FitTask, settings: CompactSettings, accelerator: Accelerator) -> None:
        super().__init__(settings, accelerator)
        self.settings, self.steps = settings, settings.step_count(len(task.source), accelerator.size)
        layers, torch_rng = parse_layers(settings.discriminator), torch.Generator().manual_seed(task.seed)
        check_crop(layers, settings.crop - 2 * MARGIN)
        if settings.crop % STRIDE:
            raise InputError(f"crop must be a multiple of {STRIDE}, not {settings.crop}.")
        camera = _teacher(task) if settings.imitation else Chain([])
        self.weights = self.register_weights("generator", initial_weights(camera, torch_rng))
        self.ema = self.build_ema(self.weights)
        network = torch.nn.Sequential(HighPass(), patchgan(layers, "none", torch_rng))
        self.discriminator = self.checkpointables["discriminator"] = to_channels_last(network, accelerator.device)
        self.generator_optimizer = self.build_adam("generator_optimizer", self.weights.values(), betas=(0.7, 0.99))
        self.discriminator_optimizer = self.build_adam("discriminator_optimizer", self.discriminator.parameters())
        self.discriminator_optimizer.param_groups[0]["lr"] = settings.learning_rate / 2

        def with_teacher_output(image: np.ndarray, index: int) -> np.ndarray:
            return np.dstack([image, camera(image, task.seed + index)])

        self.source = CropSampler(task.source, "source", settings.crop, STRIDE, None, with_teacher_output)
        self.target = CropSampler(task.target, "target", settings.crop, STRIDE, task.target_region)

    def sample_batch(self, step: int, rng: np.random.Generator) -> Any:
        return [sampler.batch(self.settings.batch, rng, flip=False) for sampler in (self.source, self.target)], rng

    def train_step(self, batch: Any, progress: float) -> dict[str, Tensor]:
        (pairs, target), rng = batch
        settings, device = self.settings, self.accelerator.device
        torch_rng = torch.Generator(device).manual_seed(int(rng.integers(2**63)))
        imitates = progress < settings.imitation
        pairs = np.tile(pairs[: -(-len(pairs) // 2)], (2, 1, 1, 1)) if imitates else pairs
        source, teacher_output, real = (to_ycc(crops, device) for crops in (pairs[..., :3], pairs[..., 3:], target))

        def noise(name: str, level: int, like: Tensor) -> Tensor:
            return torch.empty_like(like).normal_(generator=torch_rng)

        fake = torch.cat(generate(self.weights, *source, noise), dim=1)
        if imitates:
            rate = min(1, 2 * (1 - progress / settings.imitation))
            losses = {
                "imitation": imitation_loss(_without_margin(fake), _without_margin(torch.cat(teacher_output, dim=1)))
            }
        else:
            rate = settings.adversarial_rate
            with self.accelerator.autocast():
                d_loss = discriminator_loss(
                    self.discriminator, _discriminator_input(torch.cat(real, dim=1)), _discriminator_input(fake)
                )
            self.accelerator.optimizer_step(self.discriminator_optimizer, d_loss)
            with self.accelerator.autocast():
                losses = {"gan": lsgan_loss(self.discriminator(_discriminator_input(fake)), 1)}
            losses["content"] = (
                settings.content_weight
                * F.avg_pool2d(fake - torch.cat(source, dim=1), STRIDE).abs().sub(1).relu().mean()
            )
        self.generator_optimizer.param_groups[0]["lr"] = rate * settings.learning_rate
        self.accelerator.optimizer_step(self.generator_optimizer, torch.stack(list(losses.values())).sum())
        update_ema(self.ema, self.weights, settings.averaging)
        return losses

    def is_better(self, new: ValidationScore, kept: ValidationScore) -> bool:
        """The second stage also learns how the two sets' scenes differ, which narrows the gap a little and harms."""
        if new.progress <= self.settings.imitation + 1e-6 or new.gap is None or kept.gap is None:
            return True
        return new.gap < kept.gap * (REQUIRED_GAP_RATIO if kept.progress <= self.settings.imitation + 1e-6 else 1)

    def adapter(self) -> CompactAdapter:
        return CompactAdapter(as_arrays(self.ema))


def _teacher(task: FitTask) -> Chain:
    """The target's commonest camera, without its tone, which the generator leaves alone."""
    sets = SampledSets.read(replace(task, preset="default", changes={"compare": "pixels"}))
    return Chain(max(find_cameras(sets.source, sets.target, task.seed), key=lambda one: len(one.target)).without_tone)


def imitation_loss(ours: Tensor, theirs: Tensor) -> Tensor:
    """Compares the log power of 8×8 frequencies over each crop, on and off the block grid.

    The batch's halves are two draws for the same crops. Rewarding their distance makes this an energy score, which is
    least for the teacher's amount of noise; a plain distance is least for too little.
    """
    frequencies = BLOCK_DCT[1:].T
    basis, ring = ours.new_tensor(frequencies), np.hypot(*np.divmod(np.arange(1, 64), 8)).round()[:, None]
    rings = ours.new_tensor((ring == np.unique(ring)) / (ring == np.unique(ring)).sum(axis=0))

    def log_power(values: Tensor) -> Tensor:
        blocks = values.unfold(2, 8, 8).unfold(3, 8, 8).flatten(4).flatten(2, 3)
        return ((blocks @ basis).square().mean(dim=2) @ rings + 1).log()

    grids = (np.s_[...], np.s_[..., 4:-4, 4:-4])
    drawn, wanted = (torch.stack([log_power(values[grid]) for grid in grids], dim=1) for values in (ours, theirs))
    return F.l1_loss(drawn, wanted) - torch.sub(*drawn.chunk(2)).abs().mean() / 2


def _without_margin(values: Tensor) -> Tensor:
    return values[..., MARGIN:-MARGIN, MARGIN:-MARGIN]


def _discriminator_input(ycc: Tensor) -> Tensor:
    return _without_margin(ycc).contiguous(memory_format=torch.channels_last) / 128
