"""How closely a set of adapted images imitates a camera, as a network sees them. No fit may use it.

Unlike `pixel_adapt.metrics.fidelity`, it counts exposure and colour, and it compares sets, not pairs. Each 64×64 tile
is reduced to the mean activation of every channel in the stem and the first two stages of an ImageNet ResNet-50. Two
sets are apart by the Wasserstein distance between each channel's values, in units of that channel's spread. The score
is the share of the pristine-to-true distance that the adapter removes: 0 is doing nothing, 1 is the camera itself.
"""

from functools import cache

import numpy as np
import torch
from torchvision.models import resnet50
from torchvision.transforms.functional import normalize, to_tensor

from pixel_adapt.io.pretrained import timm_weights

TILE = 64
QUANTILES = np.linspace(0.02, 0.98, 49)


@cache
def _stages() -> list[torch.nn.Module]:
    net = resnet50().eval()
    net.load_state_dict(timm_weights("timm://resnet50.a1_in1k"))
    return [torch.nn.Sequential(net.conv1, net.bn1, net.relu, net.maxpool), net.layer1, net.layer2]


@torch.inference_mode()
def features(images: list[np.ndarray]) -> list[np.ndarray]:
    """For each stage, tiles x channels."""
    tiles: list[list[torch.Tensor]] = [[] for _ in _stages()]
    for image in images:
        rows, columns = image.shape[0] // TILE, image.shape[1] // TILE
        x = to_tensor(image[: rows * TILE, : columns * TILE].copy())
        x = normalize(x, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])[None]
        for stage, found in zip(_stages(), tiles, strict=True):
            x = stage(x)
            found.append(torch.nn.functional.adaptive_avg_pool2d(x, (rows, columns))[0].flatten(1).T)
    return [torch.cat(found).numpy() for found in tiles]


def gap_closed(pristine: list[np.ndarray], adapted: list[np.ndarray], true: list[np.ndarray]) -> float:
    """The arguments come from `features`."""
    left = before = 0.0
    for ours, changed, theirs in zip(pristine, adapted, true, strict=True):
        spread = ours.std(axis=0) + theirs.std(axis=0)
        spread += 0.1 * spread.mean()  # a channel that hardly fires must not dominate
        aim = np.quantile(theirs, QUANTILES, axis=0)
        before += np.mean(np.abs(np.quantile(ours, QUANTILES, axis=0) - aim) / spread)
        left += np.mean(np.abs(np.quantile(changed, QUANTILES, axis=0) - aim) / spread)
    return float(1 - left / before)
