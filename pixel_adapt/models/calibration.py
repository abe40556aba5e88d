"""Calibration: making a trained network work on a camera, with no label and no gradient."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pixel_adapt.adapters.base import Adapter
from pixel_adapt.adapters.loading import load
from pixel_adapt.errors import InputError
from pixel_adapt.io.settings import checked_number
from pixel_adapt.methods.fitting import Images, as_images
from pixel_adapt.runtime import console

if TYPE_CHECKING:
    import torch

CLEAN_SHARE = 0.1
CROPS, CROP_SIDE = 64, 192
MIN_CROPS, MIN_SHARE = 5, 0.375  # larger crops are fewer, down to this share


class Calibration(NamedTuple):
    """What `calibrate` did.

    Attributes:
        layers: How many convolutions and linear layers the forward pass called.
        refitted: How many of them changed.
        crops: How many crops they were fitted on.
    """

    layers: int
    refitted: int
    crops: int


def calibrate(
    module: "torch.nn.Module",
    source: Images,
    adapter: Adapter | str | os.PathLike[str],
    transform: Callable[[np.ndarray], "torch.Tensor"],
    *,
    forward: Callable[["torch.Tensor"], Any] | None = None,
    clean_share: float = CLEAN_SHARE,
    crops: int = CROPS,
    seed: int = 0,
) -> Calibration:
    """Change a trained network in place, so that a camera's images give the same features as clean ones.

    Each convolution and linear layer is refitted by ridge regression, on clean crops and their adapted twins. A layer
    stays as it was if that does not help on held-out crops. Only the values of weights, biases and running means
    change, so the architecture, the checkpoint's keys and the inference speed stay the same.

    Args:
        module: The network, on any device. If the call fails, it stays as it was.
        source: Clean images like those that the network was trained on: a folder, or RGB uint8 arrays. About 64 are
            read. They need no labels.
        adapter: The camera: an adapter from `fit`, its file, or a spec such as `"camera:F"`.
        transform: Your preprocessing for inference, from an RGB uint8 array to a C×H×W tensor. It must include the
            resize and the normalization, also where a detector does them itself. A wrong one damages the network.
        forward: Runs the network on a batch of such tensors. By default that is `module` itself. For a detector, give
            its backbone.
        clean_share: The share of crops that stay clean, so that the network still works on clean images. With 0, it
            serves this camera alone.
        crops: How many crops of 192×192 pixels to use. A network with attention or global pooling gets fewer and
            larger ones. Time and memory grow with this number, and not with the images.
        seed: One seed gives one result.

    Returns:
        The counts of layers and crops.

    Raises:
        InputError: If an argument is wrong, or the forward pass calls no layer that can be refitted.

    Example:
        >>> import torch
        >>> from pixel_adapt.synthetic.streets.render import render_street
        >>> streets = [render_street(seed, 64, 64)[0] for seed in range(8)]
        >>> network = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), torch.nn.Conv2d(8, 2, 1))
        >>> def transform(image):
        ...     return torch.tensor(image).permute(2, 0, 1) / 255
        >>> calibrate(network, streets, "exposure:-2", transform).refitted > 0
        True
    """
    import torch

    from pixel_adapt.models.network import Network
    from pixel_adapt.models.refit import Refitter
    from pixel_adapt.models.targets import TargetRecorder

    clean_share = checked_number("clean_share", clean_share, 0, 1)
    crops, seed = int(checked_number("crops", crops, MIN_CROPS, 10_000, True)), seed % 2**63
    if not isinstance(module, torch.nn.Module) or next(module.parameters(), None) is None:
        raise InputError(f"calibrate needs a torch.nn.Module with weights, not this {type(module).__name__}.")
    images, camera = as_images(source, "source"), load(adapter)
    network = Network(module, transform, module if forward is None else forward)
    with network.evaluating():
        side = network.crop_side(images, CROP_SIDE)
        crops = max(round(crops * max((CROP_SIDE / side) ** 2, MIN_SHARE)), MIN_CROPS) if side > CROP_SIDE else crops
        clean, adapted = network.crops(images, "source", camera, crops, side, seed)
        # Evenly spread from the end, so that the held-out crops have their share, but are not all clean
        stays_clean = torch.arange(len(clean) + 1).mul(clean_share).add(0.5).floor().diff().bool().flip(0)
        adapted[stays_clean] = clean[stays_clean]
        with (recorder := TargetRecorder(module, seed)).watching():
            network.run(clean)
        if not recorder.targets:
            raise InputError("The forward pass calls no convolution or linear layer of the module. Check `forward`.")
        if torch.equal(clean, adapted):  # so that nothing is fitted to rounding errors, as of half precision
            return Calibration(len(recorder.targets), 0, len(clean))
        before = {name: value.to("cpu", copy=True) for name, value in module.state_dict().items()}
        try:
            with (
                console.progress("Calibrating", len(recorder.targets)) as advance,
                (refitter := Refitter(module, recorder.targets, advance)).watching(),
            ):
                network.run(adapted)
        except BaseException:
            module.load_state_dict(before)
            raise
    return Calibration(len(recorder.targets), refitter.refitted, len(clean))
