"""Refitting each layer, so that it gives on adapted images what it gave on their clean twins."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor, nn

from pixel_adapt.errors import InputError
from pixel_adapt.models.layers import LayerCall
from pixel_adapt.models.ridge import solve_ridge
from pixel_adapt.models.targets import Target
from pixel_adapt.models.tracing import Branch, LayerTracer

# A convolution with more inputs is regressed on the centre of its kernel and on its own outputs.
MAX_FULL_INPUTS, IMAGE_CHANNELS = 600, 4
MAX_INPUTS, MIN_POSITIONS = 8192, 16  # beyond these, a layer stays as it is
ROUNDING = 1e-8  # of the targets' power
WEAK_GAIN = 0.03  # of the typical gain. Channels that a norm all but turns off would else get huge weights.

Change = tuple[Tensor, Tensor]
"""To add to a layer's weight, and to its output."""


class Refitter(LayerTracer):
    """Changes each layer as the forward pass reaches it, so that later layers see corrected inputs."""

    def __init__(self, module: nn.Module, targets: list[Target], advance: Callable[[], None]) -> None:
        super().__init__(module)
        self._targets, self._advance, self.refitted = targets, advance, 0
        self._uses = Counter(target.weight_address for target in targets)

    def on_layer(self, number: int, call: LayerCall) -> Tensor:
        target = self._targets[number] if number < len(self._targets) else None
        if not target or (target.weight_address, target.input_shape) != (call.weight.data_ptr(), call.input.shape):
            raise InputError(
                "The module calls other layers on adapted images than on clean ones. Give a `forward` that runs "
                "only a part that treats all images alike, such as the backbone."
            )
        if not target.is_joined and (change := self._solve(call, target, 0)):
            self._write(call, target, change)
        self._advance()
        return super().on_layer(number, call)

    def on_join(self, branch: Branch, skip: Tensor) -> None:
        """The last layer of a residual branch also makes up for the error that the skip connection brings."""
        call, target = branch.call, self._targets[branch.number]
        if change := self._solve(call, target, branch.as_rows(skip)[target.positions].float()):
            weight, constant = change
            output = call.output(call.weight + weight, constant if call.bias is None else call.bias + constant)
            branch.value.copy_(branch.replay(output))
            self._write(call, target, change)

    def _solve(self, call: LayerCall, target: Target, skip: Tensor | float) -> Change | None:
        # A layer that is called several times has no single input.
        is_shared = self._uses[target.weight_address] > 1
        if is_shared or call.weight.shape[1] > MAX_INPUTS or len(target.positions) < MIN_POSITIONS:
            return None
        return solve_layer(call, target, skip)

    def _write(self, call: LayerCall, target: Target, change: Change) -> None:
        weight, constant = change
        call.weight.add_(weight)
        if call.bias is not None:
            call.bias.add_(constant)
        elif target.running_mean is not None:
            target.running_mean.sub_(constant)
        self.refitted += 1


def solve_layer(call: LayerCall, target: Target, skip: Tensor | float) -> Change | None:
    """None if no change helps on held-out positions."""

    def grouped(rows: Tensor) -> Tensor:
        return torch.atleast_2d(rows).unflatten(1, (call.groups, -1)).transpose(0, 1)

    inputs, matrix, gain = call.patches(target.positions, target.output_shape), call.matrix(), target.gain
    outputs = inputs @ matrix
    current = outputs * grouped(gain) + grouped(target.shift + gain * (0 if call.bias is None else call.bias) + skip)
    missing = grouped(target.values) - current
    if not missing.square().sum() > ROUNDING * target.values.square().sum():
        return None
    (_, width, count), channels = matrix.shape, call.weight.shape[1]
    # A transformer's patch embedding needs every pixel, to undo blur.
    if is_reduced := width > max(MAX_FULL_INPUTS, channels + count) and (
        channels > IMAGE_CHANNELS or width > MAX_INPUTS
    ):
        center = slice(start := width // channels // 2 * channels, start + channels)
        lengths = matrix.norm(dim=1, keepdim=True).clamp(min=1e-12)
        inputs = torch.cat([inputs[..., center], outputs / lengths], 2)
    has_constant = call.bias is not None or target.has_norm
    if not (solution := solve_ridge(inputs, missing, has_constant, -current if target.is_rectified else None)):
        return None
    inverse = grouped(gain / (gain.square() + WEAK_GAIN**2 * gain.square().mean()).clamp(min=1e-30))
    change, constant = solution.weights * inverse, solution.constant * inverse
    if is_reduced:
        at_center, change = change[:, :channels], matrix / lengths @ change[:, channels:]
        change[:, center] += at_center
    return call.as_weight(change), constant.flatten().to(call.weight.dtype)
