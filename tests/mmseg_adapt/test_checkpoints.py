import os

import numpy as np
import pytest
import torch
from mmengine.config import ConfigDict
from mmengine.logging import HistoryBuffer

from mmseg_adapt.checkpoints import read_checkpoint


@pytest.mark.parametrize("zipped", [True, False])
def test_mmengines_own_checkpoints_load(tmp_path, zipped):
    weights = torch.nn.BatchNorm2d(2).state_dict()
    hub = {"log_scalars": {"loss": HistoryBuffer([1.0], [1])}, "runtime_info": {"best": np.float64(0.5)}}
    meta = {"palette": np.array([[1, 2, 3]]), "cfg": ConfigDict(a=1)}
    torch.save(
        {"state_dict": weights, "message_hub": hub, "meta": meta}, tmp_path / "a", _use_new_zipfile_serialization=zipped
    )
    checkpoint = read_checkpoint(tmp_path / "a")
    assert all(torch.equal(checkpoint["state_dict"][name], value) for name, value in weights.items())
    assert checkpoint["message_hub"] == {"log_scalars": {}, "runtime_info": {"best": 0.5}}
    assert checkpoint["meta"]["palette"] == [[1, 2, 3]]


def test_loading_calls_no_function_that_the_file_names(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"state_dict": {}, "extra": MakesAFolder(), "meta": {"config": "print(1)"}}, tmp_path / "a")
    assert read_checkpoint(tmp_path / "a") == {"state_dict": {}, "extra": None, "meta": {}}
    assert not (tmp_path / "made").exists()
