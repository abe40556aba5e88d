"""What the training loop needs from a learned method."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.io.settings import Checked, setting
from pixel_adapt.methods.gan.accelerator import Accelerator


@dataclass(frozen=True)
class LoopSettings(Checked):
    steps: int = setting(0, 0, 1e9)
    epochs: int = setting(0, 0, 1e6)
    """Counts if `steps` is 0."""
    batch: int = setting(1, 1, 4096)
    """Of each process."""
    learning_rate: float = setting(2e-4, 1e-9, 1e6)
    precision: str = setting("auto", choices=("auto", "fp32", "bf16", "fp16"))
    """`auto` is mixed precision on CUDA and fp32 on a CPU."""
    reviews: int = setting(10, 1, 10_000)
    """How often the adapter is checked, scored and pictured."""

    def step_count(self, images: int, processes: int) -> int:
        return max(1, self.steps or self.epochs * -(-images // (self.batch * processes)))


class ValidationScore(NamedTuple):
    progress: float
    gap: float | None


class GanTrainer(ABC):
    """A GAN's networks and optimizers. All processes build the same one, and feed it different batches."""

    adapts_texture: ClassVar[bool] = True
    """The gap in texture says nothing about a colour adapter."""

    steps: int

    def __init__(self, settings: LoopSettings, accelerator: Accelerator) -> None:
        self.loop_settings, self.accelerator = settings, accelerator
        self.checkpointables: dict[str, Any] = {}
        """What a checkpoint holds once: anything with `state_dict` and `load_state_dict`."""

    def sample_batch(self, step: int, rng: np.random.Generator) -> Any:  # noqa: B027
        """The step's batch. This runs ahead in threads, so it may not change the trainer."""

    @abstractmethod
    def train_step(self, batch: Any, progress: float) -> Mapping[str, torch.Tensor]:
        """One step of every network, `progress` of the way through. Returns losses by name."""

    @abstractmethod
    def adapter(self) -> Adapter:
        """The generator as it is now, sharing no memory with it."""

    def is_better(self, new: ValidationScore, kept: ValidationScore) -> bool:
        """Which of two good validations gives the result."""
        return True

    def rank_state(self) -> Any:  # noqa: B027
        """What differs between processes, for the checkpoint."""

    def load_rank_state(self, state: Any) -> None:  # noqa: B027
        pass

    def build_adam(
        self, name: str, weights: Iterable[Any], betas: tuple[float, float] = (0.5, 0.999)
    ) -> torch.optim.Adam:
        optimizer = self.checkpointables[name] = torch.optim.Adam(weights, self.loop_settings.learning_rate, betas)
        if self.accelerator.precision == "fp16":
            self.checkpointables[f"{name}_scaler"] = self.accelerator.add_scaler(optimizer)
        return optimizer

    def register_weights(self, name: str, weights: Mapping[str, torch.Tensor]) -> Any:
        """Weights on the device, to be trained and saved."""
        self.checkpointables[name] = torch.nn.ParameterDict(weights).to(self.accelerator.device)
        return self.checkpointables[name]

    def build_ema(self, weights: Mapping[str, torch.Tensor]) -> Any:
        """A saved copy of the generator's weights, for `update_ema`."""
        return self.register_weights("average", {name: value.detach().clone() for name, value in weights.items()})


def to_channels_last(network: Any, device: torch.device) -> torch.nn.Module:
    """With the channels last in memory, where convolutions are fastest."""
    return network.to(device, memory_format=torch.channels_last)


def as_arrays(weights: Mapping[str, torch.Tensor]) -> dict[str, np.ndarray]:
    return {name: value.detach().cpu().numpy().copy() for name, value in weights.items()}


def update_ema(average: Mapping[str, torch.Tensor], weights: Mapping[str, torch.Tensor], decay: float) -> None:
    """One step of an exponential moving average (EMA)."""
    with torch.no_grad():
        for name, value in weights.items():
            average[name].lerp_(value, 1 - decay)
