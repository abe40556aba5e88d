"""Ridge regression whose strength is chosen on held-out rows."""

import math
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

# Times the mean variance of all inputs. Each input's own variance would blow up the channels that hardly ever fire.
RIDGES = (1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0)
FIRST_RIDGE = 4  # an index
HELD_OUT = 0.2
MIN_GAIN = 0.01  # of the held-out error
BLOCK = 192  # columns


class Solution(NamedTuple):
    weights: Tensor
    """Groups × inputs × outputs."""
    constant: Tensor
    """Groups × 1 × outputs."""


def solve_ridge(inputs: Tensor, targets: Tensor, has_constant: bool, floor: Tensor | None = None) -> Solution | None:
    """Regress groups × rows × outputs on groups × rows × inputs. None if zeros do about as well on the last rows.

    A prediction below its `floor` counts as the floor, as behind a ReLU. `inputs` is overwritten.
    """
    split = round((1 - HELD_OUT) * inputs.shape[1])
    input_mean = inputs.mean(1, keepdim=True) * has_constant
    seen, held = inputs.sub_(input_mean).tensor_split([split], 1)
    wanted, gram = targets, _lower_gram(seen)
    if floor is not None:
        # Where the target is below the floor, any prediction below the floor is right.
        wanted, targets = torch.where(targets > floor, targets, floor.clamp(max=0)), targets.maximum(floor)
    unit = gram.diagonal(dim1=1, dim2=2).mean()
    mean = wanted[:, :split].mean(1, keepdim=True) * has_constant
    cross = seen.mT @ (wanted[:, :split] - mean)

    def error(predicted: Tensor) -> float:
        predicted = predicted if floor is None else predicted.maximum(floor[:, split:])
        return float((predicted - targets[:, split:]).square().sum().nan_to_num(math.inf, math.inf))

    @cache
    def error_of(index: int) -> float:
        return error(held @ _solve(gram, RIDGES[index] * unit, cross) + mean)

    best = FIRST_RIDGE
    for step in (-1, 1):
        while 0 <= best + step < len(RIDGES) and error_of(best + step) < error_of(best):
            best += step
    if not error_of(best) < (1 - MIN_GAIN) * error(inputs.new_zeros(1)):
        return None
    weights = _solve(gram + _lower_gram(held), RIDGES[best] * unit, cross + held.mT @ (wanted[:, split:] - mean))
    constant = wanted.mean(1, keepdim=True) * has_constant - input_mean @ weights
    return Solution(weights, constant) if weights.isfinite().all() else None


def _lower_gram(rows: Tensor) -> Tensor:
    """Only the lower triangle is filled, which is all that the Cholesky factorization reads."""
    size = rows.shape[2]
    gram = rows.new_zeros(len(rows), size, size)
    for start in range(0, size, BLOCK):
        gram[:, start:, start : start + BLOCK] = rows[..., start:].mT @ rows[..., start : start + BLOCK]
    return gram


def _solve(gram: Tensor, ridge: Tensor, cross: Tensor) -> Tensor:
    system = gram.clone()
    system.diagonal(dim1=1, dim2=2).add_(ridge)
    factor, failed = torch.linalg.cholesky_ex(system)
    return torch.full_like(cross, math.nan) if failed.any() else torch.cholesky_solve(cross, factor)
