"""What each layer gives on clean images. These are the targets of calibration."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from pixel_adapt.models.layers import LayerCall
from pixel_adapt.models.tracing import Branch, LayerTracer

ROWS_PER_INPUT, MIN_ROWS, MAX_ROWS = 24, 8000, 12000


@dataclass
class Target:
    """`gain × output + shift`, plus the skip connection if there is one, should equal `values`."""

    weight_address: int
    input_shape: torch.Size
    output_shape: torch.Size
    positions: Tensor
    """The rows of the output that count, in rising order."""
    values: Tensor
    gain: Tensor
    shift: Tensor
    has_norm: bool = False
    """Whether a norm follows. It can take a constant in place of a bias."""
    running_mean: Tensor | None = None
    is_joined: bool = False
    is_rectified: bool = False


class TargetRecorder(LayerTracer):
    def __init__(self, module: nn.Module, seed: int) -> None:
        super().__init__(module)
        self.targets: list[Target] = []
        self._generator = torch.Generator().manual_seed(seed)

    def on_layer(self, number: int, call: LayerCall) -> Tensor:
        output = super().on_layer(number, call)
        rows = call.as_rows(output)
        count = min(max(ROWS_PER_INPUT * call.weight[0].numel(), MIN_ROWS), MAX_ROWS)
        positions = torch.randperm(len(rows), generator=self._generator)[:count].sort().values.to(rows.device)
        values = rows[positions].float()
        gain, shift = values.new_ones(rows.shape[1]), values.new_zeros(rows.shape[1])
        shapes = call.input.shape, output.shape
        self.targets.append(Target(call.weight.data_ptr(), *shapes, positions, values, gain, shift))
        return output

    def on_norm(self, number: int, running_mean: Tensor | None) -> None:
        self.targets[number].has_norm, self.targets[number].running_mean = True, running_mean

    def on_join(self, branch: Branch, skip: Tensor) -> None:
        target = self._moved_to_end(branch)
        target.values += branch.as_rows(skip)[target.positions]
        target.is_joined = True

    def on_rectifier(self, branch: Branch) -> None:
        (self.targets[branch.number] if branch.is_joined else self._moved_to_end(branch)).is_rectified = True

    def _moved_to_end(self, branch: Branch) -> Target:
        """The steps so far scale and shift each channel, so a line through its values finds by how much."""
        target = self.targets[branch.number]
        start, end = target.values, branch.as_rows(branch.value)[target.positions].float()
        centered = start - start.mean(0)
        target.gain = (centered * (end - end.mean(0))).sum(0) / centered.square().sum(0).clamp(min=1e-30)
        target.shift, target.values = (end - target.gain * start).mean(0), end
        return target
