import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pixel_adapt import InputError, load

TABLE_II = {"A": (1, 5, 34), "B": (1, 5, 26), "C": (1, 10, 34), "D": (3, 5, 34), "E": (3, 10, 34), "F": (3, 10, 18)}


@pytest.mark.parametrize("name", TABLE_II)
def test_cameras_are_those_of_the_papers_table(name):
    assert load(f"camera:{name}").describe() == "blur σ {} px, noise σ {}, JPEG quality {}".format(*TABLE_II[name])


def test_case_and_spaces_do_not_matter():
    assert load(" Blur: 3.0 + NOISE:10 +jpeg:18 ").fingerprint() == load("camera:f").fingerprint()


def test_stages_apply_from_left_to_right():
    gray = np.full((64, 64, 3), 128, np.uint8)
    assert load("noise:20+blur:3")(gray, 0).std() < 4 < 19 < load("blur:3+noise:20")(gray, 0).std()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("blurr:3", "Did you mean blur"),
        ("camera:G", "A, B, C, D, E, F"),
        ("blur", "needs one number"),
        ("blur:1,5", "a point for decimals"),
        ("blur:-1", "from 0 to 50"),
        ("blur:1e9", "from 0 to 50"),
        ("noise:nan", "from 0 to 255"),
        ("jpeg:18.5", "whole number"),
        ("blur:1+", "Unknown distortion"),
        ("+".join(["blur:1"] * 33), "up to 32 stages"),
        ("missing.safetensors", "no adapter file at missing.safetensors"),
    ],
)
def test_a_bad_spec_names_its_fault(spec, message):
    with pytest.raises(InputError, match=message):
        load(spec)


@given(st.lists(st.sampled_from(["blur", "jpeg", "camera", "F", ":", ":", "+", "3", ".", "inf", "-", " ", "\0"])))
def test_any_text_gives_a_working_adapter_or_an_input_error(parts):
    with contextlib.suppress(InputError):
        assert load("".join(parts))(np.zeros((9, 9, 3), np.uint8)).shape == (9, 9, 3)
