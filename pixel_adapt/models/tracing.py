"""Following a forward pass from layer to layer, with no knowledge of the architecture.

Functions are watched, not modules: Detectron2's convolutions hold their norm, and attention calls no module at all.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from pixel_adapt.models.layers import FUNCTIONS, LayerCall

_ADDITIONS = ("add", "add_", "__add__", "__iadd__", "__radd__")
_BY_CHANNEL = ("add", "__add__", "__radd__", "mul", "__mul__", "__rmul__")
_REARRANGEMENTS = ("view", "reshape", "flatten", "unflatten", "transpose", "permute")
_COPIES = ("contiguous", "dropout", "to", "float")
_RECTIFIERS = ("relu", "relu_", "relu6")
# After these, as in a detector's second stage, the rows of two passes no longer show the same places.
_SELECTIONS = ("topk", "sort", "argsort")
_GLOBAL = ("softmax", "scaled_dot_product_attention", "adaptive_avg_pool2d")

Step = Callable[[Tensor], Tensor]


class Branch:
    """A layer's output on its way through steps that only rearrange it, or scale and shift its channels."""

    def __init__(self, number: int, call: LayerCall, output: Tensor) -> None:
        self.number, self.call, self.value, self._shape = number, call, output, output.shape
        self.steps: list[Step] = []
        self.rearrangements: list[Step] = []
        self.is_joined = False

    def replay(self, output: Tensor) -> Tensor:
        return _through(self.steps, output)

    def as_rows(self, values: Tensor) -> Tensor:
        """Positions × channels, from a tensor that is laid out as the branch is now."""
        if self.rearrangements:
            with torch.enable_grad():  # the gradient of a rearrangement is its inverse
                output = values.new_empty(self._shape).requires_grad_()
                (values,) = torch.autograd.grad(_through(self.rearrangements, output), output, values)
        return self.call.as_rows(values)


def _through(steps: list[Step], value: Tensor) -> Tensor:
    for step in steps:
        value = step(value)
    return value


class LayerTracer(TorchFunctionMode):
    """A subclass fills in the handlers. Layers are numbered by call. Only those with the module's weights count."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self._module, self._calls, self._is_aligned = module, 0, True
        self._branch: Branch | None = None
        self.is_global = False
        """Whether the pass has used attention or global pooling."""
        self._weights = {id(weight) for weight in module.parameters()}

    def on_layer(self, number: int, call: LayerCall) -> Tensor:
        return call.output(call.weight, call.bias)

    def on_norm(self, number: int, running_mean: Tensor | None) -> None:
        """The layer's output goes straight into a batch norm with this mean, or into a group norm."""

    def on_join(self, branch: Branch, skip: Tensor) -> None:
        """The branch is about to be added to `skip`, as at the end of a residual block."""

    def on_rectifier(self, branch: Branch) -> None:
        """The branch is about to go through a ReLU."""

    @contextmanager
    def watching(self) -> Iterator[None]:
        with ExitStack() as stack, torch.no_grad(), self:
            for part in self._module.modules():
                if isinstance(getattr(part, "running_mean", None), Tensor):
                    stack.callback(part.register_forward_pre_hook(self._before_norm).remove)
            yield

    def _before_norm(self, norm: Any, arguments: tuple[Any, ...]) -> None:
        """`norm` is None for a group norm."""
        if (
            (branch := self._branch)
            and not (branch.steps or branch.is_joined)
            and any(one is branch.value for one in arguments)
        ):
            self.on_norm(branch.number, getattr(norm, "running_mean", None))

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name, branch = kwargs or {}, getattr(func, "__name__", ""), self._branch
        if func is F.multi_head_attention_forward:
            # It would hand itself back to this mode, in place of running the linear layers inside it.
            with patch.object(F, "has_torch_function", return_value=False), self:
                return func(*args, **kwargs)
        if func is F.group_norm and kwargs.get("weight") is not None and 3 <= args[0].ndim <= 5:
            # Its scale and shift are a depthwise convolution. They take the constant that the layer before cannot.
            self._before_norm(None, args)
            scale, axes = kwargs["weight"], args[0].ndim - 2
            args = (
                func(*args, **kwargs | {"weight": None, "bias": None}),
                scale.view(-1, 1, *[1] * axes),
                kwargs["bias"],
            )
            func, kwargs = FUNCTIONS[axes], {"groups": len(scale)}
        self.is_global = self.is_global or name in _GLOBAL
        self._is_aligned = self._is_aligned and name not in _SELECTIONS
        if func in FUNCTIONS and self._is_aligned and self._is_own((call := LayerCall(func, *args, **kwargs)).weight):
            self._calls, self._branch = self._calls + 1, None
            self._branch = Branch(self._calls - 1, call, self.on_layer(self._calls - 1, call))
            return self._branch.value
        if branch is None or not _holds([args, list(kwargs.values())], branch.value):
            return func(*args, **kwargs)
        return self._follow(branch, func, name, args, kwargs)

    def _follow(self, branch: Branch, func: Any, name: str, args: Any, kwargs: Any) -> Any:
        others = [one for one in args if isinstance(one, Tensor) and one is not branch.value]
        is_addition = name in _ADDITIONS and not kwargs and [one.shape for one in others] == [branch.value.shape]
        if joins := is_addition and not branch.is_joined:
            self.on_join(branch, others[0])
        elif name in _RECTIFIERS:
            self.on_rectifier(branch)
        result = func(*args, **kwargs)
        if joins:
            branch.value, branch.is_joined = result, True
        elif not branch.is_joined and _is_step(name, args, kwargs, branch):
            at = [one is branch.value for one in args].index(True)
            before, after = args[:at], args[at + 1 :]
            branch.steps.append(lambda value: func(*before, value, *after, **kwargs))
            branch.rearrangements += branch.steps[-1:] if name in _REARRANGEMENTS else []
            branch.value = result
        elif _holds(result, None):  # asking for its shape does not end a branch
            self._branch = None
        return result

    def _is_own(self, weight: Tensor) -> bool:
        """A weight that is computed from parameters, as in weight standardization, cannot be written to."""
        return id(weight) in self._weights or id(weight._base) in self._weights


def _holds(value: Any, tensor: Tensor | None) -> bool:
    """Whether `tensor`, or any tensor for None, is the value or is in its nested lists."""
    if isinstance(value, list | tuple):
        return any(_holds(item, tensor) for item in value)
    return isinstance(value, Tensor) if tensor is None else value is tensor


def _is_step(name: str, args: Any, kwargs: Any, branch: Branch) -> bool:
    if sum(one is branch.value for one in args) != 1:
        return False
    if name in _BY_CHANNEL:
        others = [one for one in args if isinstance(one, Tensor) and one is not branch.value]
        return all(one.numel() <= len(branch.call.weight) and one.shape != branch.value.shape for one in others)
    return name in _REARRANGEMENTS + _COPIES or (name == "batch_norm" and not kwargs.get("training"))
