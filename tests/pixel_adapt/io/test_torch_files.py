import os
import pickle

import numpy as np
import pytest
import torch

from pixel_adapt import InputError
from pixel_adapt.io.torch_files import read_torch

WRITERS = {
    "zip.pth": torch.save,
    "old.pth": lambda state, path: torch.save(state, path, _use_new_zipfile_serialization=False),
    "2.pkl": lambda state, path: path.write_bytes(pickle.dumps(state, 2)),
    "5.pkl": lambda state, path: path.write_bytes(pickle.dumps(state, 5)),
}


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("name", WRITERS)
def test_arrays_and_plain_values_load_and_nothing_else_runs(tmp_path, name):
    array = np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3))
    plain = {"score": np.float64(0.5), "steps": (1, [2, "é"])}
    state = {"array": array, "empty": np.zeros(0), "other": [MakesFolder(tmp_path / "ran")]}
    WRITERS[name](state | plain, tmp_path / name)
    state = read_torch(tmp_path / name)
    assert np.array_equal(state.pop("array"), array)
    assert state.pop("empty").shape == (0,)
    assert state == plain | {"other": [None]}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["zip.pth", "old.pth"])
def test_a_state_dict_keeps_its_tensors_and_module_versions(tmp_path, name):
    saved = torch.nn.BatchNorm1d(2).bfloat16().state_dict()
    WRITERS[name](saved, tmp_path / name)
    state = read_torch(tmp_path / name)
    torch.testing.assert_close(state, saved)
    assert state._metadata == saved._metadata


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "no checkpoint at"),
        (lambda path: path.write_text("junk"), "cannot be read"),
        (lambda path: torch.save(torch.nn.Linear(1, 1), path), "holds no state dict"),
        pytest.param(
            lambda path: torch.jit.trace(torch.nn.Linear(1, 1), torch.ones(1)).save(str(path)),
            "cannot be read",
            marks=pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="this PyTorch has no TorchScript"),
        ),
    ],
)
def test_other_files_are_refused_by_name(tmp_path, write, message):
    write(tmp_path / "a.pth")
    with pytest.raises(InputError, match=message) as error:
        read_torch(tmp_path / "a.pth")
    assert "a.pth" in str(error.value)
