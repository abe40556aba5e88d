import pytest
import torch

from pixel_adapt import load
from pixel_adapt.generators.resnet import initial_weights
from pixel_adapt.generators.resnet_adapter import ResnetAdapter, ResnetLayout
from pixel_adapt.methods.compact import start
from pixel_adapt.methods.compact.adapter import CompactAdapter
from pixel_adapt.training.game import as_arrays


@pytest.fixture(scope="session")
def resnet():
    def resnet(**layout):
        layout = ResnetLayout(**{"width": 4, "blocks": 2} | layout)
        weights = initial_weights(layout, torch.Generator().manual_seed(0))
        weights["head_weight"] *= 1 if layout.norm == "none" else 4
        return ResnetAdapter(layout, as_arrays(weights))

    return resnet


@pytest.fixture(scope="session")
def compact():
    def compact(spec="blur:4+noise:9"):
        randomness = torch.Generator().manual_seed(0)
        weights = start.initial_weights(load(spec), randomness)
        weights["weight2"].normal_(0, 0.05, generator=randomness)
        return CompactAdapter(as_arrays(weights))

    return compact
