import copy

import numpy as np
import pytest
import torch
from torch import nn
from torchvision.models.resnet import BasicBlock
from torchvision.models.vision_transformer import VisionTransformer
from torchvision.ops import FrozenBatchNorm2d

import pixel_adapt
from pixel_adapt import InputError, calibrate

DARK = "exposure:-2+warmth:0.5"


def transform(image):
    return torch.tensor(image[::4, ::4][:48, :48]).permute(2, 0, 1) / 64 - 2


def outputs(module, images):
    with torch.no_grad():
        return module.eval()(torch.stack(list(map(transform, images))))


def error_left(module, scenes, spec=DARK, **options):
    """On scenes that calibration did not see, as a share of the error without it."""
    unseen, camera = scenes[28:], pixel_adapt.load(spec)
    taken, wanted = [camera(scene, 0) for scene in unseen], outputs(module, unseen)
    before = (outputs(module, taken) - wanted).square().mean()
    calibrate(module, scenes[:28], spec, transform, **{"clean_share": 0, "crops": 28} | options)
    return float((outputs(module, taken) - wanted).square().mean() / before)


def with_statistics(norm):
    for name in ("weight", "bias", "running_mean", "running_var"):
        getattr(norm, name).data.uniform_(0.5, 1.5)
    return norm


def residual(norm):
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, bias=False), norm(8), nn.ReLU(True), BasicBlock(8, 8, norm_layer=norm), nn.Conv2d(8, 4, 1)
    )


def transformer():
    network = VisionTransformer(48, 4, num_layers=2, num_heads=2, hidden_dim=16, mlp_dim=32)
    nn.init.normal_(network.heads.head.weight)
    return network


NETWORKS = {
    "batch norm": lambda: residual(lambda width: with_statistics(nn.BatchNorm2d(width))),
    "frozen norm": lambda: residual(lambda width: with_statistics(FrozenBatchNorm2d(width))),
    "group norm": lambda: residual(lambda width: nn.GroupNorm(2, width)),
    "grouped and dilated": lambda: nn.Sequential(
        nn.Conv2d(3, 6, 3, 2, 0, 2, groups=3),
        nn.GELU(),
        nn.Conv2d(6, 6, 3, groups=6, padding_mode="reflect", padding=1),
    ),
    "wide": lambda: nn.Sequential(nn.Conv2d(3, 80, 1, 2), nn.ReLU(), nn.Conv2d(80, 8, 3)),
    "transformer of one size": transformer,
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("name", NETWORKS)
def test_calibration_removes_most_of_the_error_on_unseen_scenes(name, scenes):
    module = NETWORKS[name]()
    shapes = {key: value.shape for key, value in module.state_dict().items()}
    assert error_left(module, scenes) < 0.2
    assert {key: value.shape for key, value in module.state_dict().items()} == shapes


@pytest.mark.parametrize("name", NETWORKS)
def test_the_identity_changes_nothing(name, scenes):
    module = NETWORKS[name]().train()
    before = copy.deepcopy(module.state_dict())
    assert calibrate(module, scenes[:8], "identity", transform, crops=8).refitted == 0
    assert all(torch.equal(value, before[key]) for key, value in module.state_dict().items())
    assert all(part.training for part in module.modules())


class Skip(nn.Module):
    """Its one layer already gives the clean output, zero. Only the skip connection is wrong."""

    def __init__(self, norm):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(3, 3, 1, bias=False), with_statistics(norm(3))
        self.conv.weight.data.mul_(0.01)

    def forward(self, images):
        return images.flatten(2).mT + self.norm(self.conv(images)).flatten(2).transpose(1, 2)


@pytest.mark.parametrize("norm", [nn.BatchNorm2d, FrozenBatchNorm2d])
def test_a_branch_makes_up_for_the_error_of_its_skip_connection(norm, scenes):
    assert error_left(Skip(norm), scenes) < 0.02


def test_the_layers_inside_attention_count(scenes):
    assert calibrate(transformer(), scenes[:8], DARK, transform, crops=8).layers == 1 + 2 * 4 + 1


def test_clean_crops_keep_the_network_usable_on_clean_images(scenes):
    original, errors = NETWORKS["batch norm"](), []
    for share in (0, 0.2):
        error_left(module := copy.deepcopy(original), scenes, clean_share=share)
        errors.append((outputs(module, scenes[28:]) - outputs(original, scenes[28:])).square().mean())
    assert errors[1] < errors[0] / 3


class Detector(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.shared, self.head = nn.Conv2d(3, 4, 3), nn.Conv2d(4, 4, 1), nn.Linear(9, 2)

    def forward(self, images):
        return self.head(self.shared(self.shared(self.first(images).relu())).flatten(2).topk(9).values)


def test_shared_layers_and_those_behind_a_selection_stay_as_they_are(scenes):
    before = copy.deepcopy((module := Detector()).state_dict())
    calibrate(module, scenes[:8], DARK + "+gamma:2", transform, crops=8)
    changed = {key.split(".")[0] for key, value in module.state_dict().items() if not torch.equal(value, before[key])}
    assert changed == {"first"}


def test_a_network_that_pools_its_whole_input_gets_fewer_and_larger_crops(scenes):
    module, shapes = nn.Sequential(nn.Conv2d(3, 2, 1), nn.AdaptiveAvgPool2d(1)), []
    module.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape))
    calibrate(module, scenes, DARK, lambda image: torch.tensor(image).permute(2, 0, 1) / 255, crops=16)
    assert shapes[-1] == (9, 3, 192, 256)


def test_a_failure_leaves_the_network_as_it_was(scenes):
    module = NETWORKS["batch norm"]()
    before = copy.deepcopy(module.state_dict())

    def forward(batch):
        module(batch)
        if not torch.equal(module[0].weight, before["0.weight"]):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        calibrate(module, scenes[:8], DARK, transform, forward=forward, crops=8)
    assert all(torch.equal(value, before[key]) for key, value in module.state_dict().items())


def test_the_batch_does_not_grow_with_the_frames_and_one_seed_gives_one_result(scenes):
    frames, shapes, weights = [np.tile(scenes[0], (3, 3, 1)), scenes[1][:100], *scenes[2:]], [], []
    for _ in range(2):
        torch.manual_seed(0)
        module = nn.Conv2d(3, 2, 3)
        module.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape))
        calibrate(module, frames, "noise:9", lambda image: torch.tensor(image).permute(2, 0, 1) / 255, crops=6)
        weights.append(module.weight)
    assert max(shapes) == (6, 3, 192, 192) and torch.equal(*weights)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"transform": lambda image: image}, "not ndarray"),
        ({"transform": lambda image: transform(image)[None]}, r"not the shape \(1, 3, 48, 48\)"),
        ({"transform": lambda image: transform(image) + torch.rand(1)}, "nothing random"),
        ({"forward": lambda batch: batch}, "calls no convolution"),
        ({"module": nn.ReLU()}, "with weights"),
        ({"clean_share": 15}, "clean_share"),
    ],
)
def test_a_wrong_argument_is_named(changes, message, scenes):
    arguments = {"module": nn.Conv2d(3, 2, 1), "source": scenes[:2], "adapter": DARK, "transform": transform}
    with pytest.raises(InputError, match=message):
        calibrate(**arguments | changes, crops=5)
