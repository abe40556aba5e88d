"""A call of a convolution or of a linear layer, seen as a matrix product with one row for each output position."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

FUNCTIONS = (F.linear, F.conv1d, F.conv2d, F.conv3d)


class LayerCall:
    """The arguments are those of the functions above. A linear layer is a convolution with no spatial axis."""

    def __init__(
        self,
        function: Callable[..., Tensor],
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
    ) -> None:
        self.function, self.input, self.weight, self.bias, self.groups = function, input, weight, bias, groups
        self.kernel = tuple(weight.shape[2:])
        self._options = (stride, padding, dilation, groups) if self.kernel else ()
        self._channel_axis = -1 - len(self.kernel)

    def output(self, weight: Tensor, bias: Tensor | None) -> Tensor:
        return self.function(self.input, weight, bias, *self._options)

    def as_rows(self, values: Tensor) -> Tensor:
        """Positions × channels, from a tensor that is laid out as the layer's input or output."""
        return values.movedim(self._channel_axis, -1).flatten(0, -2) if values.ndim > 1 else values[None]

    def matrix(self) -> Tensor:
        """The weights as groups × inputs × outputs. The inputs are ordered by kernel tap, then by channel."""
        grouped = self.weight.float().reshape(self.groups, -1, self.weight.shape[1], math.prod(self.kernel))
        return grouped.permute(0, 3, 2, 1).flatten(1, 2)

    def as_weight(self, matrix: Tensor) -> Tensor:
        """The inverse of `matrix`."""
        grouped = matrix.unflatten(1, (-1, self.weight.shape[1])).permute(0, 3, 2, 1)
        return grouped.reshape(self.weight.shape).to(self.weight.dtype)

    def patches(self, positions: Tensor, output_shape: Sequence[int]) -> Tensor:
        """Groups × positions × inputs: what the kernel covers at these rows of the output, with zeros for padding."""
        axes, index, is_inside = len(self.kernel), positions[:, None], positions[:, None] >= 0
        if axes:
            sizes, found = self.input.shape[-axes:], output_shape[-axes:]
            index = index // math.prod(found)
            for axis, (size, taps) in enumerate(zip(sizes, self.kernel, strict=True)):
                stride, padding, dilation = (_along(option, axis) for option in self._options[:3])
                padding = {"same": dilation * (taps - 1) // 2, "valid": 0}.get(padding, padding)
                start = positions // math.prod(found[axis + 1 :]) % found[axis] * stride - padding
                covered = (start[:, None] + dilation * torch.arange(taps, device=start.device))[:, None]
                index = (index[..., None] * size + covered.clamp(0, size - 1)).flatten(1)
                is_inside = (is_inside[..., None] & (covered >= 0) & (covered < size)).flatten(1)
        rows = self.as_rows(self.input).index_select(0, index.flatten()).float()
        rows[~is_inside.flatten()] = 0
        return rows.view(*index.shape, self.groups, -1).permute(2, 0, 1, 3).flatten(2)


def _along(option: Any, axis: int) -> Any:
    return option[axis % len(option)] if isinstance(option, list | tuple) else option
