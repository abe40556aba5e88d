import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

from pixel_adapt.synthetic.streets import render_street

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIXEL_ADAPT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield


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


@pytest.fixture
def refusal(train, capsys):
    """The message with which a host's `train` fixture stops."""

    def refusal(*arguments):
        with pytest.raises(SystemExit, match="1"):
            train(*arguments)
        return capsys.readouterr().err.splitlines()[-1]

    return refusal
