"""A network that sees colour and nothing else, for NumPy arrays and torch tensors alike.

The same layers map every pixel on its own, and a mean over pixels follows. Shape and texture, which the
generator cannot change, therefore never reach the discriminator.
"""

from collections.abc import Mapping
from typing import Any

WIDTH = 48


def layer_shapes(outputs: int) -> dict[str, tuple[int, int]]:
    sizes = [(WIDTH, 3), (WIDTH, WIDTH), (WIDTH, WIDTH), (outputs, WIDTH)]
    return {f"weight{n}": size for n, size in enumerate(sizes)} | {
        f"bias{n}": (size[0], 1) for n, size in enumerate(sizes)
    }


def run_network(weights: Mapping[str, Any], colors: Any) -> Any:
    """From `(..., 3, N)` colours in [0, 1] to `(..., outputs)`."""

    def layer(number: int, values: Any) -> Any:
        return weights[f"weight{number}"] @ values + weights[f"bias{number}"]

    per_pixel = _leaky(layer(1, _leaky(layer(0, 2 * colors - 1))))
    return layer(3, _leaky(layer(2, per_pixel.mean(-1)[..., None])))[..., 0]


def generate(weights: Mapping[str, Any], colors: Any, limit: float) -> Any:
    """(α_b, α_s, α_c), each within ±`limit`."""
    raw = run_network(weights, colors)
    return limit * raw / (1 + raw**2) ** 0.5


def _leaky(values: Any) -> Any:
    return 0.6 * values + 0.4 * abs(values)
