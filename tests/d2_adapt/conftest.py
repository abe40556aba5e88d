import pytest

from d2_adapt.config_loading import load_config

TINY = (
    "ADAPT.SAMPLE.HEIGHT 128 ADAPT.SAMPLE.WIDTH 256 ADAPT.SAMPLE.TRAIN 8 ADAPT.SAMPLE.VAL 3 ADAPT.SAMPLE.TEST 4 "
    "ADAPT.CLEAN.MAX_ITER 3 SOLVER.MAX_ITER 4 SOLVER.WARMUP_ITERS 1 SOLVER.CHECKPOINT_PERIOD 2 MODEL.DEVICE cpu"
)


@pytest.fixture(scope="session")
def tiny():
    """Settings that shrink the sample configs to a second or two."""
    return TINY.split()


@pytest.fixture(scope="session")
def shrunk(tiny):
    """Arguments, after the tiny settings that they do not give themselves."""

    def shrunk(*arguments):
        pairs = [pair for pair in zip(tiny[::2], tiny[1::2], strict=True) if pair[0] not in arguments]
        return [*(word for pair in pairs for word in pair), *map(str, arguments)]

    return shrunk


@pytest.fixture
def config(shrunk):
    return lambda *pairs, scenario="oracle": load_config(f"{scenario}_mask_rcnn.yaml", shrunk(*pairs))


@pytest.fixture(scope="module", autouse=True)
def quick_calibration(few_crops):
    pass
