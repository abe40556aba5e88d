import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from pixel_adapt.models.layers import FUNCTIONS, LayerCall
from pixel_adapt.models.ridge import solve_ridge

small = st.integers(1, 3)


@given(st.integers(0, 3), small, small, st.sampled_from([0, 1, 2, "same", "valid"]), small, small)
def test_patches_times_the_matrix_are_torchs_own_output(axes, taps, stride, padding, dilation, groups):
    torch.manual_seed(0)
    groups, stride = groups if axes else 1, 1 if isinstance(padding, str) else stride
    values = torch.randn(2, 2 * groups, *(8, 9, 10)[:axes]) if axes else torch.randn(2, 5, 2)
    weight = torch.randn(3 * groups, 2, *(taps, 2, 1)[:axes])
    options = (stride, padding, dilation, groups) if axes else ()
    call = LayerCall(FUNCTIONS[axes], values, weight, None, *options)
    output = (F.linear, F.conv1d, F.conv2d, F.conv3d)[axes](values, weight, None, *options)
    positions = torch.arange(1, output.numel() // len(weight), 2)
    found = (call.patches(positions, output.shape) @ call.matrix()).transpose(0, 1).flatten(1)
    assert torch.allclose(found, call.as_rows(output)[positions], atol=1e-4)
    assert torch.equal(call.as_weight(call.matrix()), weight)


def test_the_regression_finds_a_known_line_across_several_blocks():
    torch.manual_seed(0)
    inputs, weights = torch.randn(2, 3000, 250) + 1, torch.randn(2, 250, 3)
    solution = solve_ridge(inputs.clone(), inputs @ weights + 5, has_constant=True)
    assert np.allclose(solution.weights, weights, atol=0.01)
    assert np.allclose(solution.constant, 5, atol=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_noise_that_only_the_seen_rows_explain_gives_no_solution(seed):
    torch.manual_seed(seed)
    assert solve_ridge(torch.randn(1, 400, 200), torch.randn(1, 400, 16), has_constant=True) is None


def test_an_error_that_a_relu_hides_gives_no_solution():
    torch.manual_seed(0)
    inputs = torch.rand(1, 400, 4)
    assert solve_ridge(inputs.clone(), -inputs, True) is not None
    assert solve_ridge(inputs.clone(), -inputs, True, floor=torch.ones_like(inputs)) is None
