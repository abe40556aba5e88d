"""A discriminator as a list of layers: the paper's presets, users' own lists, and what follows from one."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pixel_adapt.errors import InputError, unknown_name

_ESD = "64/2, 128/1, 1/1"
_SD = "64/2, 128/2, 256/1, 1/1"
_DAIS = "64/2, 128/2, 256/2, 512/1, 1/1"
# The "-A" names are the paper's for the same networks under CUT.
DISCRIMINATORS = {
    "SD": _SD,
    "ESD": _ESD,
    "DAIS": _DAIS,
    "CDOD": _ESD,
    "large": "64/2, 128/2, 256/2, 512/2, 512/1, 1/1",
    "SD-A": _SD,
    "ESD-A": _ESD,
    "BD-A": _DAIS,
}
CDOD_SIDE = 572  # CDOD resizes its training images to this square
MAX_LAYERS, MAX_CHANNELS = 10, 1024


@dataclass(frozen=True)
class Conv:
    channels: int
    stride: int
    kernel: int = 4


def parse_layers(text: str, width: float = 1) -> list[Conv]:
    """A preset's name, or `channels/stride` or `channels/stride/kernel` for each layer. `width` scales channels."""
    presets = {name.lower(): layers for name, layers in DISCRIMINATORS.items()}
    if "/" not in text and text.strip().lower() not in presets:
        raise InputError(f"{unknown_name('discriminator', text, DISCRIMINATORS)} Or list layers, as in '{_ESD}'.")
    terms = re.split(r"[,\s]+", presets.get(text.strip().lower(), text).strip(" ,"))
    if not all(re.fullmatch(r"[1-9]\d{0,5}(/[1-9]){1,2}", term) for term in terms):
        raise InputError(f"'{text[:80]}' is not a list of layers. Give channels/stride for each, as in '{_ESD}'.")
    *hidden, last = (Conv(*map(int, term.split("/"))) for term in terms)
    if last.channels != 1 or not 0 < len(hidden) < MAX_LAYERS or max(layer.channels for layer in hidden) > MAX_CHANNELS:
        raise InputError(
            f"A discriminator has 2 to {MAX_LAYERS} layers of up to {MAX_CHANNELS} channels, and its last has 1."
        )
    return [*(replace(layer, channels=max(1, round(layer.channels * width))) for layer in hidden), last]


def receptive_field(layers: Sequence[Conv]) -> int:
    """The side of the patch that one output sees: the paper's equation 2."""
    return 1 + sum(
        (layer.kernel - 1) * math.prod(earlier.stride for earlier in layers[:depth])
        for depth, layer in enumerate(layers)
    )


def check_crop(layers: Sequence[Conv], crop: int) -> None:
    """A norm needs more than one value, and the last layer one."""
    side = crop
    for layer in layers:
        if side < 2 or (side := (side + 2 - layer.kernel) // layer.stride + 1) < 1:
            raise InputError(f"A crop of {crop} pixels is too small for this discriminator. Raise the setting crop.")


def weight_count(layers: Sequence[Conv]) -> int:
    """With InstanceNorm, on RGB."""
    inputs = [3, *(layer.channels for layer in layers)]
    return sum((before * layer.kernel**2 + 1) * layer.channels for before, layer in zip(inputs, layers, strict=False))
