import gc
import multiprocessing
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch

from pixel_adapt import InputError, load
from pixel_adapt.adapters.networks import base as generator_adapter
from pixel_adapt.adapters.networks import compact as network
from pixel_adapt.adapters.networks import planes
from pixel_adapt.adapters.networks import resnet as resnet_module
from pixel_adapt.adapters.networks.tiling import to_tensor
from pixel_adapt.loaders.adapter import LoaderAdapter
from pixel_adapt.loaders.serving import ServedAdapter

LAYOUTS = [{}, {"antialias": True}, {"norm": "affine"}, {"norm": "none", "skip": True}]


def differences(first, second):
    return np.abs(first.astype(int) - second)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (1, 70), (33, 5), (47, 130)])
def test_any_size_comes_back_the_same_size(resnet, compact, scene, shape):
    image = scene[: shape[0], : shape[1]]
    for adapter in (compact(), *(resnet(**layout) for layout in LAYOUTS)):
        adapted = adapter(image, 0)
        assert (adapted.shape, adapted.dtype) == (image.shape, np.uint8)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("tile", [None, 32, 100])
def test_resnet_tiles_equal_the_network_that_was_trained(resnet, scene, layout, tile):
    adapter = resnet(**layout)
    with torch.no_grad():
        whole = resnet_module.Resnet(adapter.layout, adapter.torch_weights)(to_tensor(scene[None], "cpu"))
        tiled = resnet_module.translate(adapter.layout, adapter.torch_weights, scene, "cpu", tile)
    assert whole.std() > 0.1
    assert np.abs(((whole[0].permute(1, 2, 0).numpy() + 1) * 127.5).clip(0, 255) - tiled).max() < 0.55


def test_a_frame_too_large_to_run_whole_does_not_depend_on_tiles_either(resnet, scenes, monkeypatch):
    frame, adapter = np.vstack([np.hstack(scenes[:2]), np.hstack(scenes[2:4])]), resnet()
    exact = adapter(frame)
    monkeypatch.setattr(resnet_module, "WHOLE_FRAME_VALUES", 1000)
    with torch.no_grad():
        small, large = (
            resnet_module.translate(adapter.layout, adapter.torch_weights, frame, "cpu", t) for t in (60, 400)
        )
    assert differences(small, large).max() <= 1
    assert 0 < differences(small, exact).mean() < 0.2 * exact.std()


@pytest.mark.parametrize("tile", [(32, 48), (112, 16)])
def test_compact_tiles_equal_one_pass_noise_included(compact, scene, tile):
    adapter = compact()
    with torch.no_grad():
        tiled = network.translate(adapter.torch_weights, scene, 5, "cpu", tile)
    # A value on the edge between two quantiser steps may round either way.
    assert differences(tiled, adapter(scene, 5)).max() <= 1
    assert differences(tiled, adapter(scene, 5)).mean() < 0.005


def test_compact_draws_new_noise_for_each_seed(compact):
    gray, adapter = np.full((128, 128, 3), 128, np.uint8), compact("noise:9")
    first, again, other = (adapter(gray, seed) - 128.0 for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert first.std() > 5
    assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.03


@pytest.mark.parametrize(
    "operation",
    [
        *(lambda x, f=f: planes.resized(x, f) for f in (0.25, 0.5, 2, 4)),
        lambda x: planes.blurred(x, torch.tensor([3.0])),
    ],
)
def test_opencv_and_torch_agree_on_planes(operation):
    values = 100 * torch.randn(2, 2, 32, 48, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        quick = operation(values)
    assert torch.allclose(quick, operation(values), atol=1e-2)


def test_generators_survive_a_file_and_a_pickle(resnet, compact, scene, tmp_path):
    for adapter in (resnet(antialias=True), compact()):
        expected = adapter(scene, 3)
        adapter.save(tmp_path / "a.safetensors")
        for copy in (load(tmp_path / "a.safetensors"), pickle.loads(pickle.dumps(adapter))):
            assert np.array_equal(copy(scene, 3), expected)


def test_showing_a_generator_does_not_import_torch(resnet, tmp_path):
    resnet().save(tmp_path / "a.safetensors")
    code = "import sys, pixel_adapt; pixel_adapt.load(sys.argv[1]).describe(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "a.safetensors"]).returncode == 0


@pytest.mark.usefixtures("no_gpu")
def test_a_slow_generator_says_so_once_before_it_runs(resnet, monkeypatch, recwarn):
    monkeypatch.setattr(generator_adapter, "SLOW_SECONDS", 0)
    adapter = resnet()
    with pytest.warns(UserWarning, match="pixel-adapt apply"):
        LoaderAdapter(adapter, bgr=False)
    adapter(np.zeros((512, 512, 3), np.uint8))
    assert not [warning for warning in recwarn if "generator" in str(warning.message)]


class Stamp:
    def __call__(self, image, seed):
        if seed < 0:
            raise InputError("no such seed")
        return os.getpid(), image + seed


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_are_served_by_the_process_that_owns_the_device(scene, start):
    served = ServedAdapter(Stamp())
    with multiprocessing.get_context(start).Pool(2) as pool:
        results = pool.starmap(served, [(scene, seed) for seed in range(6)])
        with pytest.raises(InputError, match="no such seed"):
            pool.apply(served, (scene, -1))
    assert {pid for pid, _ in results} == {os.getpid()}
    assert all(np.array_equal(image, scene + seed) for seed, (_, image) in enumerate(results))


def test_a_copy_that_outlives_its_server_says_so(scene):
    copy = pickle.loads(pickle.dumps(ServedAdapter(Stamp())))
    gc.collect()
    with pytest.raises(InputError, match="has ended"):
        copy(scene, 0)
