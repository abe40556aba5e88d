import contextlib
import hashlib
import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

from pixel_adapt import InputError, load

# Written out by hand, so that a change to the writer cannot hide a change to the format.
FORMAT_1 = {
    "format": 1,
    "kind": "chain",
    "method": "camera",
    "parameters": {
        "stages": [{"name": "blur", "level": 2.9}, {"name": "noise", "level": 10.4}, {"name": "jpeg", "level": 18}]
    },
    "fitting": {"seed": 0},
}
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["blur", "chain", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["stages", "name", "level"]), inner),
)


def write(path, header, shapes=None):
    save_file(
        {name: np.zeros(shape, np.float32) for name, shape in (shapes or {}).items()},
        path,
        {"pixel_adapt": json.dumps(header)},
    )
    return path


def test_format_1_opens_whole(tmp_path):
    adapter = load(write(tmp_path / "a", FORMAT_1))
    assert adapter.describe() == "blur σ 2.9 px, noise σ 10.4, JPEG quality 18"
    assert (adapter.method, adapter.fitting) == ("camera", {"seed": 0})


@pytest.mark.parametrize(
    ("kind", "parameters", "shapes"),
    [
        ("hsv", {}, {"mean": 2, "covariance": (2, 2)}),
        (
            "color",
            {"limit": 0.6, "weakest": 0},
            {"weight0": (48, 3), "weight1": (48, 48), "weight2": (48, 48), "weight3": (3, 48), "typical": (2, 3)}
            | {"bias0": (48, 1), "bias1": (48, 1), "bias2": (48, 1), "bias3": (3, 1)},
        ),
        (
            "color-plus",
            {"weakest": 0.3, "levelling": 0.5, "tint": 0.01, "contrast": 0.05, "illumination": 0.05},
            {"source_anchors": (2, 2), "source_brightness": 1, "anchors": (5, 2, 2), "brightness": 5}
            | {"log_contrast": 1, "log_light": (32, 32)},
        ),
    ],
)
def test_format_1_of_each_colour_kind_opens_whole(tmp_path, scene, kind, parameters, shapes):
    adapter = load(write(tmp_path / "a", FORMAT_1 | {"kind": kind, "parameters": parameters}, shapes))
    assert (adapter.parameters(), set(adapter.tensors())) == (parameters, set(shapes))
    assert adapter(scene, 0).shape == scene.shape


def test_a_saved_adapter_gives_the_same_pixels(tmp_path, scene):
    load("camera:C").save(tmp_path / "new/c.safetensors")
    assert np.array_equal(load(str(tmp_path / "new/c.safetensors"))(scene, 1), load("camera:C")(scene, 1))
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["c.safetensors"]


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        load(write(tmp_path / "a", FORMAT_1 | {"format": 99}))


@pytest.mark.parametrize("spoil", [lambda data: data[:-9], lambda data: b"", lambda data: pickle.dumps(FORMAT_1)])
def test_other_files_are_refused(tmp_path, spoil):
    path = write(tmp_path / "a", FORMAT_1)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match="not an adapter file"):
        load(path)


@given(st.sampled_from(list(FORMAT_1)), JSON)
def test_any_header_gives_a_working_adapter_or_an_input_error(tmp_path_factory, field, value):
    path = write(tmp_path_factory.getbasetemp() / "fuzzed", FORMAT_1 | {field: value})
    with contextlib.suppress(InputError):
        assert load(path)(np.zeros((9, 9, 3), np.uint8)).shape == (9, 9, 3)


NOISE_2 = {"name": "noise", "level": [4, 9], "dark": 0.5, "bright": 1.2, "chroma": 0.6, "grain": 0.7, "chroma_grain": 2}
CHAIN_2 = {
    "stages": [
        {"name": "scale", "level": 0.5},
        {"name": "fringe", "level": 1, "both": 0.5},
        {"name": "blur", "level": 1, "corner": 2},
        {"name": "vignette", "level": 0.2},
        NOISE_2,
        {"name": "sharpen", "level": 1, "radius": 2},
        {"name": "warmth", "level": 0.1, "green": 0.1, "gain": 0.1},
        {"name": "jpeg", "level": 50, "subsampling": 422, "tables": [9] * 128},
        {"name": "heif", "level": 30, "effort": 0},
        {"name": "webp", "level": 50},
    ]
}
RESNET_2 = {"stem": (1, 3, 7, 7), "down0": (2, 1, 3, 3), "down1": (4, 2, 3, 3), "block0a": (4, 4, 3, 3)}
RESNET_2 |= {"block0b": (4, 4, 3, 3), "up0": (4, 2, 3, 3), "up1": (2, 1, 3, 3), "head": (3, 1, 7, 7)}


@pytest.mark.parametrize(
    ("kind", "parameters", "shapes"),
    [
        ("chain", CHAIN_2, {}),
        ("histogram", {}, {"quantiles": (2, 3, 33)}),
        (
            "sequence",
            {"parts": [{"kind": "hsv", "parameters": {}}, {"kind": "chain", "parameters": {"stages": [NOISE_2]}}]},
            {"0.mean": 2, "0.covariance": (2, 2)},
        ),
        (
            "compact",
            {},
            {
                "blur": 1,
                "steps": (2, 64),
                "weight0": (24, 25, 1, 1),
                "weight1": (16, 24, 3, 3),
                "weight2": (28, 16, 1, 1),
            }
            | {"bias0": 24, "bias1": 16, "bias2": 28},
        ),
        (
            "resnet",
            {"width": 1, "blocks": 1, "norm": "instance", "skip": True, "antialias": False},
            {f"{name}_weight": shape for name, shape in RESNET_2.items()}
            | {f"{name}_bias": size for name, size in zip(RESNET_2, (1, 2, 4, 4, 4, 2, 1, 3), strict=True)}
            | {"skip_taps": 4},
        ),
    ],
)
def test_format_2_opens_whole(tmp_path, scene, kind, parameters, shapes):
    adapter = load(write(tmp_path / "a", FORMAT_1 | {"format": 2, "kind": kind, "parameters": parameters}, shapes))
    assert json.loads(json.dumps(adapter.parameters())) == parameters
    assert set(adapter.tensors()) == set(shapes)
    assert adapter(scene, 0).shape == scene.shape


def test_a_format_1_chain_keeps_its_fingerprint(tmp_path):
    text = json.dumps(["chain", FORMAT_1["parameters"], {}], sort_keys=True)
    assert load(write(tmp_path / "a", FORMAT_1)).fingerprint() == hashlib.sha256(text.encode()).hexdigest()
