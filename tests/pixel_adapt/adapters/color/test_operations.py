import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pixel_adapt.adapters.color.operations import adjust, brightness, contrast, saturation


def pixel(*values):
    return np.array(values, float)[:, None]


@pytest.mark.parametrize(
    ("alpha", "expected"),
    [(0.5, [0.6, 0.7, 0.8]), (-0.25, [0.15, 0.3, 0.45]), (0, [0.2, 0.4, 0.6]), (3, [1, 1, 1]), (-3, [0, 0, 0])],
)
def test_brightness_by_hand(alpha, expected):
    assert brightness(pixel(0.2, 0.4, 0.6), np.array(alpha))[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("color", "alpha", "expected"),
    [
        ((0.2, 0.3, 0.6), 0.2, [0.15, 0.275, 0.65]),  # L = 0.4, S = 0.5, s = 1 / 0.8 - 1
        ((0.2, 0.3, 0.6), 0.6, [0, 0.2, 0.8]),  # α + S ≥ 1, so s = 1 / S - 1
        ((0.2, 0.3, 0.6), -1, [0.3, 0.35, 0.5]),  # s = -1/2
        ((0.9, 0.7, 0.7), 0.9, [1, 0.6, 0.6]),  # L = 0.8, S = 0.2 / (2 - 1.6)
        ((0.5, 0.5, 0.5), 1, [0.5, 0.5, 0.5]),
    ],
)
def test_saturation_by_hand(color, alpha, expected):
    assert saturation(pixel(*color), np.array(alpha))[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize(("alpha", "expected"), [(0.2, [0.15, 0.4, 0.65]), (-0.5, [0.3, 0.4, 0.5]), (1, [0, 0.4, 1])])
def test_contrast_by_hand(alpha, expected):
    assert contrast(pixel(0.2, 0.4, 0.6), np.array(alpha), 0.4)[:, 0] == pytest.approx(expected)


def test_contrast_turns_about_the_mean_of_the_brightened_image():
    # Brightness 0.5 gives 0.6 and 0.8, whose mean is 0.7; contrast 0.5 doubles the distance from it.
    assert adjust(np.array([[0.2, 0.6]] * 3), np.array([0.5, 0, 0.5]))[0] == pytest.approx([0.5, 0.9])


@given(st.lists(st.floats(0.02, 0.98), min_size=3, max_size=3, unique=True), st.floats(-1, 0.98))
def test_saturation_equals_equation_8_branch_by_branch(color, alpha):
    x, high, low = np.array(color), max(color), min(color)
    lightness = (high + low) / 2
    ratio = (high - low) / (2 * lightness if lightness < 0.5 else 2 - 2 * lightness)
    s = 1 / ratio - 1 if alpha + ratio >= 1 else 1 / (1 - alpha) - 1
    expected = x + (x - lightness) * s if s > 0 else lightness + (x - lightness) * (1 + s)
    assert saturation(x[:, None], np.array(alpha))[:, 0] == pytest.approx(expected)


def test_values_and_gradients_are_finite_at_every_corner():
    corners = torch.tensor(list(itertools.product([0, 0.5, 1], repeat=3)))
    colors, alphas = corners.T.repeat(27, 1, 1).requires_grad_(), (2 * corners - 1).requires_grad_()
    adjusted = adjust(colors, alphas)
    adjusted.square().sum().backward()
    assert all(values.isfinite().all() for values in (adjusted, colors.grad, alphas.grad))
    assert adjusted.detach().numpy() == pytest.approx(
        adjust(colors.detach().numpy(), alphas.detach().numpy()), abs=1e-2
    )


def test_gradients_match_finite_differences():
    colors = torch.tensor(np.random.default_rng(0).uniform(0.3, 0.7, (2, 3, 5)), requires_grad=True)
    alphas = torch.tensor([[0.2, 0.3, 0.1], [-0.2, -0.4, -0.3]], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(adjust, (colors, alphas))
