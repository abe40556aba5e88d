"""The networks here are built from torch's modules at the places that the reference code's files name."""

import numpy as np
import pytest
import torch
from torch import nn

from pixel_adapt import InputError
from pixel_adapt.adapters.networks.reference_import import import_generator
from pixel_adapt.adapters.networks.tiling import to_tensor


class Block(nn.Module):
    def __init__(self, *layers):
        super().__init__()
        self.conv_block = nn.Sequential(*layers)

    def forward(self, values):
        return values + self.conv_block(values)


class Resample(nn.Module):
    def __init__(self, up):
        super().__init__()
        taps = torch.tensor([1.0, 3, 3, 1] if up else [1.0, 2, 1]) / 4
        self.register_buffer("filt", taps.outer(taps)[None, None])

    def forward(self, values):
        planes = values.transpose(0, 1)
        if self.filt.shape[-1] == 3:
            return nn.functional.conv2d(nn.ReflectionPad2d(1)(planes), self.filt, stride=2).transpose(0, 1)
        return nn.functional.conv_transpose2d(nn.ReplicationPad2d(1)(planes), self.filt, stride=2, padding=3).transpose(
            0, 1
        )


def reference(norm=nn.InstanceNorm2d, antialias=False, dropout=False, blocks=2, channels=3):
    torch.manual_seed(0)
    bias = norm is nn.InstanceNorm2d

    def unit(inputs, outputs, kernel, convolution=nn.Conv2d, **options):
        return [convolution(inputs, outputs, kernel, bias=bias, **options), norm(outputs), nn.ReLU()]

    layers = [nn.ReflectionPad2d(3), *unit(channels, 4, 7)]
    for width in (4, 8):
        layers += unit(width, 2 * width, 3, stride=2 - antialias, padding=1) + [Resample(False)] * antialias
    for _ in range(blocks):
        first, second = ([nn.ReflectionPad2d(1), *unit(16, 16, 3)] for _ in range(2))
        layers.append(Block(*first, *[nn.Dropout(0)] * dropout, *second[:-1]))
    for width in (8, 4):
        transposed = {"convolution": nn.ConvTranspose2d, "stride": 2, "output_padding": 1}
        layers += [Resample(True)] * antialias + unit(
            2 * width, width, 3, padding=1, **({} if antialias else transposed)
        )
    network = nn.Sequential()
    network.add_module("model", nn.Sequential(*layers, nn.ReflectionPad2d(3), nn.Conv2d(4, 3, 7), nn.Tanh()))
    for weight in network.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return network


@pytest.mark.parametrize(
    "variant",
    [{}, {"antialias": True}, {"dropout": True, "blocks": 9}, {"norm": nn.BatchNorm2d}, {"norm": nn.Identity}],
)
def test_an_imported_generator_gives_the_originals_pixels(tmp_path, scene, variant):
    network = reference(**variant)
    torch.save(network.state_dict(), tmp_path / "latest_net_G.pth")
    expected = (network(to_tensor(scene[None], "cpu"))[0].detach().permute(1, 2, 0).numpy() + 1) * 127.5
    assert expected.std((0, 1)).max() > 3
    assert np.abs(import_generator(tmp_path / "latest_net_G.pth")(scene) - expected).max() < 0.6


def test_old_files_with_a_module_prefix_and_running_statistics(tmp_path):
    state = reference().state_dict()
    torch.save(state, tmp_path / "new.pth")
    old = {f"module.{key}": value for key, value in state.items()} | {"module.model.2.running_mean": torch.zeros(4)}
    torch.save(old, tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    assert import_generator(tmp_path / "old.pth").fingerprint() == import_generator(tmp_path / "new.pth").fingerprint()


class RunsCode:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_file_that_would_run_code_is_refused(tmp_path):
    torch.save({"model.1.weight": RunsCode(tmp_path / "ran")}, tmp_path / "g.pth")
    with pytest.raises(InputError, match="does not hold"):
        import_generator(tmp_path / "g.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({}, "does not hold"),
        ([1], "no state dict"),
        ({"model.model.0.weight": torch.zeros(4, 3, 4, 4)}, "does not hold"),
        ({"model.0.weight": torch.zeros(4, 3, 4, 4), "model.2.weight": torch.zeros(1, 4, 4, 4)}, "RGB to RGB"),
        (reference(channels=1).state_dict(), "RGB to RGB"),
    ],
)
def test_other_files_are_named(tmp_path, state, message):
    torch.save(state, tmp_path / "g.pth")
    with pytest.raises(InputError, match=message):
        import_generator(tmp_path / "g.pth")
