import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pixel_adapt
from pixel_adapt import InputError

SPECS = ["identity", "blur:2", "noise:10", "jpeg:20", "jpeg2000:30", "heif:40", "camera:F"]


@given(st.sampled_from(SPECS), st.integers(1, 70), st.integers(1, 70), st.integers(-(2**70), 2**70))
def test_any_size_comes_back_as_a_new_array_of_that_size(spec, height, width, seed):
    image = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    before = image.copy()
    adapted = pixel_adapt.load(spec)(image, seed)
    assert (adapted.shape, adapted.dtype) == (image.shape, np.uint8)
    adapted[:] = 0
    assert np.array_equal(image, before)


@pytest.mark.parametrize("spec", SPECS)
def test_a_pickled_adapter_gives_the_same_pixels_for_a_reversed_view(spec, scene):
    adapter = pixel_adapt.load(spec)
    view = scene[::-1, :, ::-1]
    assert np.array_equal(pickle.loads(pickle.dumps(adapter))(view, 3), adapter(view.copy(), 3))


def test_without_a_seed_each_call_draws_new_noise(scene):
    adapter = pixel_adapt.load("noise:10")
    assert not np.array_equal(adapter(scene), adapter(scene))


@pytest.mark.parametrize("image", [np.zeros((4, 4, 3)), np.zeros((4, 4), np.uint8), np.zeros((0, 4, 3), np.uint8), "a"])
def test_other_inputs_are_refused(image):
    with pytest.raises(InputError, match="An adapter takes"):
        pixel_adapt.load("identity")(image)


def test_applying_a_camera_imports_no_torch_host_or_fitting_code():
    program = (
        "import sys, numpy, pixel_adapt; pixel_adapt.load('camera:F')(numpy.zeros((8, 8, 3), 'uint8'));"
        "methods = [f'pixel_adapt.methods.{name}' for name in ('auto', 'camera', 'color', 'gan')];"
        "print([m for m in sys.modules if m.startswith(('torch', 'detectron2', *methods))])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
