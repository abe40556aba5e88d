"""Generators that the reference CycleGAN or CUT code saved, such as `latest_net_G_A.pth`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pixel_adapt.adapters.networks.resnet_adapter import ResnetAdapter
from pixel_adapt.adapters.networks.resnet_layout import ResnetLayout
from pixel_adapt.errors import InputError
from pixel_adapt.io.adapter_file import MAX_BYTES
from pixel_adapt.io.torch_files import read_torch

_KEY = re.compile(r"(?:module\.)?model\.(\d+)(?:\.conv_block\.(\d+))?\.(\w+)")
_LAYERS_AROUND_BLOCKS = 6

Layers = list[dict[str, np.ndarray]]


def import_generator(path: Path) -> ResnetAdapter:
    """The network's size and variant are read from its tensors. No code in the file is run."""
    layers = _layers(_read(path), path)
    convolutions = [layer for layer in layers if np.ndim(layer.get("weight", 0)) == 4]
    # InstanceNorm stores no scale. BatchNorm does, and that code tests with each image's own statistics.
    norms = [layer for layer in layers if np.ndim(layer.get("weight", 0)) == 1]
    filters = sum("filt" in layer for layer in layers)
    if filters not in (0, 4):
        raise InputError(f"{path} has anti-aliasing on one side only, which cannot be imported. Use both or neither.")
    if convolutions and {convolutions[0]["weight"].shape[1], len(convolutions[-1]["weight"])} != {3}:
        raise InputError(f"{path} is not a generator from RGB to RGB. Choose a file such as latest_net_G_A.pth.")
    try:
        blocks = (len(convolutions) - _LAYERS_AROUND_BLOCKS) // 2
        layout = ResnetLayout(len(convolutions[0]["weight"]), blocks, _norm(convolutions, norms), False, filters > 0)
        weights = {}
        for number, (name, convolution) in enumerate(zip(layout.layers(), convolutions, strict=True)):
            weights[f"{name}_weight"] = convolution["weight"]
            weights[f"{name}_bias"] = convolution.get("bias", np.zeros(layout.shapes()[f"{name}_bias"]))
            if norms and name != "head":
                weights |= {f"{name}_scale": norms[number]["weight"], f"{name}_bias": norms[number]["bias"]}
        adapter = ResnetAdapter(layout, weights)
    except (LookupError, ValueError) as error:
        raise _not_a_generator(path) from error
    adapter.method, adapter.fitting = "import", {"file": path.name}
    return adapter


def _read(path: Path) -> dict[str, Any]:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is missing, or larger than any generator. Check the path.")
    return read_torch(path)


def _layers(stored: Mapping[str, Any], path: Path) -> Layers:
    """Each module's tensors, in the order in which the modules run."""
    layers: dict[tuple[int, int], dict[str, np.ndarray]] = {}
    for key, value in stored.items():
        if not ((match := _KEY.fullmatch(str(key))) and isinstance(value, torch.Tensor)):
            raise _not_a_generator(path)
        layers.setdefault((int(match[1]), int(match[2] or 0)), {})[match[3]] = value.detach().float().numpy()
    return [layers[place] for place in sorted(layers)]


def _norm(convolutions: Layers, norms: Layers) -> str:
    """That code gives a convolution a bias only if InstanceNorm follows."""
    return "affine" if norms else "instance" if "bias" in convolutions[0] else "none"


def _not_a_generator(path: Path) -> InputError:
    return InputError(
        f"{path} does not hold a ResNet generator of the CycleGAN or CUT code. Choose a file such as "
        "latest_net_G_A.pth or latest_net_G.pth, from a training with --netG resnet_9blocks or resnet_6blocks."
    )
