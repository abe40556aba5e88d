import gc

import pytest
from mmengine.registry import init_default_scope

import mmseg_adapt  # noqa: F401


@pytest.fixture(scope="module", autouse=True)
def quick_collections():
    """MMEngine collects garbage for every dataset that it builds, which is slow with all that the imports hold."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture(autouse=True)
def mmseg_scope():
    init_default_scope("mmseg")


@pytest.fixture(scope="module", autouse=True)
def quick_calibration(few_crops):
    pass
