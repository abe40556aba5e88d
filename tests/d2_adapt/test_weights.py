import os
import pickle

import pytest
import torch
from detectron2.checkpoint import DetectionCheckpointer
from detectron2.modeling import build_model

from d2_adapt import prepare
from d2_adapt.weights import load_model

STEM = "backbone.bottom_up.stem.conv1.weight"


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("name", ["checkpoint.pth", "bare.pth", "zoo.pkl"])
def test_weights_load_and_code_beside_them_does_not_run(config, tmp_path, name):
    cfg, path, code = prepare(config()), tmp_path / name, {"code": MakesFolder(tmp_path / "ran")}
    weights = build_model(cfg).state_dict()
    if name == "zoo.pkl":
        arrays = {key: value.numpy() for key, value in weights.items()}
        path.write_bytes(pickle.dumps({"model": arrays, "__author__": "Detectron2 Model Zoo"} | code, 2))
    else:
        torch.save(weights if name == "bare.pth" else {"model": weights} | code, path)
    torch.testing.assert_close(load_model(cfg, path).state_dict(), weights)
    assert not (tmp_path / "ran").exists()


def test_a_caffe2_backbone_is_renamed_as_detectron2_renames_it(config, tmp_path):
    stock = build_model(cfg := prepare(config()))
    stem = torch.randn_like(stock.state_dict()[STEM]).numpy()
    (path := tmp_path / "R.pkl").write_bytes(pickle.dumps({"blobs": {"conv1_w": stem, "conv1_w_momentum": stem}}, 2))
    DetectionCheckpointer(stock).load(str(path))
    assert torch.equal(load_model(cfg, path, needed=STEM).state_dict()[STEM], stock.state_dict()[STEM])
