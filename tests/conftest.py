import os

# Albumentations asks PyPI for its latest version when it is imported.
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import av
import numpy as np
import pytest
import torch
from hypothesis import settings
from PIL import Image

from pixel_adapt import calibrate, load
from pixel_adapt.adapters.networks.compact_adapter import CompactAdapter
from pixel_adapt.adapters.networks.resnet import initial_weights
from pixel_adapt.adapters.networks.resnet_adapter import ResnetAdapter
from pixel_adapt.adapters.networks.resnet_layout import ResnetLayout
from pixel_adapt.methods.gan import compact_init
from pixel_adapt.methods.gan.trainer import as_arrays
from pixel_adapt.models import reactions
from pixel_adapt.synthetic.streets.render import render_street

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """A host's `story` trains for a minute. Idle workers take tests from the end, so only one worker trains it."""
    items.sort(key=lambda item: "story" not in item.fixturenames)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIXEL_ADAPT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield


@pytest.fixture(scope="module")
def few_crops():
    """For the many short runs whose accuracy does not matter. A run in a process of its own keeps the real counts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(calibrate.__kwdefaults__, "crops", 5)
        patch.setattr(reactions, "CROPS", 8)
        yield


@pytest.fixture
def no_gpu(monkeypatch):
    """For what holds on a CPU alone, such as a fit that repeats bit for bit. Child processes see no GPU either."""
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture(scope="session")
def scenes():
    return [render_street(seed, 192, 256)[0] for seed in range(36)]


@pytest.fixture
def scene(scenes):
    return scenes[0].copy()


@pytest.fixture(scope="session")
def save():
    def save(path, pixels, **options):
        path.parent.mkdir(parents=True, exist_ok=True)
        (Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels).save(path, **options)
        return path

    return save


@pytest.fixture(scope="session")
def save_video():
    def save_video(path, frames, encoder="libx264", **options):
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(path, "w") as container:
            stream = container.add_stream(encoder, 25, options | {"x265-params": "log-level=none"})
            stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
            for frame in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
            container.mux(stream.encode())
        return path

    return save_video


@pytest.fixture
def refusal(train, capsys):
    """The message with which a host's `train` fixture stops."""

    def refusal(*arguments):
        with pytest.raises(SystemExit, match="1"):
            train(*arguments)
        return capsys.readouterr().err.splitlines()[-1]

    return refusal


@pytest.fixture(scope="session")
def resnet():
    def resnet(**layout):
        layout = ResnetLayout(**{"width": 4, "blocks": 2} | layout)
        weights = initial_weights(layout, torch.Generator().manual_seed(0))
        weights["head_weight"] *= 1 if layout.norm == "none" else 4
        return ResnetAdapter(layout, as_arrays(weights))

    return resnet


@pytest.fixture(scope="session")
def compact():
    def compact(spec="blur:4+noise:9"):
        randomness = torch.Generator().manual_seed(0)
        weights = compact_init.initial_weights(load(spec), randomness)
        weights["weight2"].normal_(0, 0.05, generator=randomness)
        return CompactAdapter(as_arrays(weights))

    return compact
