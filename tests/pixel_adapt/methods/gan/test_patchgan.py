import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pixel_adapt import InputError
from pixel_adapt.adapters.networks.resnet import initial_weights
from pixel_adapt.adapters.networks.resnet_layout import ResnetLayout
from pixel_adapt.methods.gan.discriminator_specs import Conv, check_crop, parse_layers, receptive_field, weight_count
from pixel_adapt.methods.gan.patchgan import patchgan


def parameter_count(module):
    return sum(weights.numel() for weights in module.parameters())


def build(layers, norm="instance"):
    return patchgan(layers, norm, torch.Generator().manual_seed(0))


def measured_field(layers):
    """The side of the input on which the middle output has a gradient. A norm would reach everywhere."""
    image = torch.randn(1, 3, 320, 320, requires_grad=True)
    scores = build(layers, "none").double()(image.double())
    scores[0, 0, scores.shape[2] // 2, scores.shape[3] // 2].backward()
    rows = image.grad.abs().sum((0, 1, 3)).nonzero()
    return int(rows.max() - rows.min()) + 1


@pytest.mark.parametrize(
    ("name", "field", "millions"), [("DAIS", 70, 2.765), ("CDOD", 16, 0.136), ("SD", 34, 0.663), ("ESD", 16, 0.136)]
)
def test_table_1_of_the_paper(name, field, millions):
    layers = parse_layers(name)
    assert receptive_field(layers) == field
    assert round(parameter_count(build(layers)) / 1e6, 3) == millions
    assert weight_count(layers) == parameter_count(build(layers))


@pytest.mark.parametrize(("name", "count"), [("ESD-A", 136_513), ("sd-a", 663_361), ("BD-A", 2_765_633)])
def test_batch_norm_trades_a_bias_for_two_affine_terms(name, count):
    assert parameter_count(build(parse_layers(name), "batch")) == count


@pytest.mark.parametrize(("name", "field"), [("ESD", 16), ("SD", 34), ("DAIS", 70), ("large", 142)])
def test_presets_have_the_field_that_their_gradients_show(name, field):
    layers = parse_layers(name, width=0.05)
    assert receptive_field(layers) == measured_field(layers) == field


@given(st.lists(st.builds(Conv, st.just(2), st.integers(1, 2), st.integers(2, 5)), min_size=1, max_size=4))
def test_equation_2_holds_for_any_layers(hidden):
    layers = [*hidden, Conv(1, 1)]
    assert receptive_field(layers) == measured_field(layers)


def test_resnet_9_has_the_published_size():
    weights = torch.nn.ParameterDict(initial_weights(ResnetLayout(), torch.Generator()))
    assert parameter_count(weights) == 11_378_179
    assert weights["block4a_weight"].std().item() == pytest.approx(0.02, rel=0.01)


def test_users_own_layers():
    assert parse_layers(" 8/2, 16/1/3 1/1,") == [Conv(8, 2, 4), Conv(16, 1, 3), Conv(1, 1, 4)]


@pytest.mark.parametrize(
    ("text", "message"),
    [("SDD", "Did you mean SD"), ("64/2, 128", "not a list"), ("64/2, 8/1", "last has 1"), ("99999/2, 1/1", "1024")],
)
def test_bad_layers_are_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_layers(text)


@pytest.mark.parametrize("name", ["ESD", "SD", "DAIS", "large"])
def test_a_crop_is_refused_exactly_when_the_network_cannot_take_it(name):
    layers = parse_layers(name, width=0.05)
    for crop in range(4, 60, 2):
        try:
            build(layers)(torch.zeros(1, 3, crop, crop))
        except (RuntimeError, ValueError):
            with pytest.raises(InputError, match="too small"):
                check_crop(layers, crop)
        else:
            check_crop(layers, crop)
