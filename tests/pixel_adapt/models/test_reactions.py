import pytest
import torch
from torch import nn

from pixel_adapt import load
from pixel_adapt.models.network import Network
from pixel_adapt.models.reactions import compare_reactions


def mismatch(source, frames, camera, adapter):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(3, 8, 3, 2), nn.ReLU(), nn.Conv2d(8, 8, 3, 2))
    network = Network(module, lambda image: torch.tensor(image[::2, ::2]).permute(2, 0, 1) / 64 - 2, module)
    return compare_reactions(network, source, load(adapter), [load(camera)(one, n) for n, one in enumerate(frames)])


@pytest.mark.parametrize(
    ("camera", "adapter", "is_alike"),
    [
        ("veil:1+noise:9", "veil:1+noise:9", True),
        ("identity", "identity", True),
        ("exposure:-4", "exposure:-2", False),
        ("exposure:-3", "identity", False),
        ("identity", "noise:40", False),
    ],
)
def test_only_the_right_adapter_passes(camera, adapter, is_alike, scenes):
    assert mismatch(scenes[:18], scenes[18:], camera, adapter).is_alike == is_alike


@pytest.mark.parametrize("view", [18, 19, 20])
def test_many_frames_of_one_view_count_as_one_scene(view, scenes):
    found = mismatch(scenes[:18], [scenes[view]] * 18, "noise:5", "noise:5")
    assert found.is_alike and "only large errors" in found.describe()
