import pytest
from mmengine.registry import init_default_scope

import mmseg_adapt  # noqa: F401


@pytest.fixture(autouse=True)
def mmseg_scope():
    init_default_scope("mmseg")
