import contextlib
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
