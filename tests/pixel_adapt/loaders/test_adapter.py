import numpy as np
import pytest

import pixel_adapt
from pixel_adapt import load
from pixel_adapt.adapters.sequence import Sequence
from pixel_adapt.adapters.stages.heif import Heif
from pixel_adapt.loaders.adapter import LoaderAdapter


@pytest.fixture
def encodings(monkeypatch, tmp_path):
    monkeypatch.setenv("PIXEL_ADAPT_CACHE", str(tmp_path))
    calls, encode = [], Heif.encode
    monkeypatch.setattr(Heif, "encode", lambda codec, image: calls.append(1) or encode(codec, image))
    return calls


def test_a_slow_codec_codes_an_image_once_until_its_pixels_change(scenes, encodings, tmp_path):
    expected = [load("blur:1+heif:40")(scene) for scene in scenes[:2]]
    encodings.clear()
    for number, count in ((0, 1), (0, 1), (1, 2), (1, 2)):
        assert np.array_equal(LoaderAdapter("blur:1+heif:40", False)(scenes[number], 0, path="a"), expected[number])
        assert len(encodings) == count
    (kept,) = tmp_path.glob("coded-images/*/*")
    kept.write_bytes(kept.read_bytes()[:-50])
    assert np.array_equal(LoaderAdapter("blur:1+heif:40", False)(scenes[1], 0, path="a"), expected[1])


@pytest.mark.parametrize("spec", ["noise:9+heif:30", "heif:20..50"])
def test_a_chain_that_draws_is_never_kept(scene, encodings, spec):
    adapter = LoaderAdapter(spec, False)
    assert len({adapter(scene, seed, path="a").tobytes() for seed in range(3)}) == len(encodings) == 3


def test_a_cache_that_cannot_be_written_costs_only_time(scene, encodings, tmp_path):
    (tmp_path / "coded-images").touch()
    assert np.array_equal(LoaderAdapter("heif:40", False)(scene, 0, path="a"), load("heif:40")(scene))


def test_a_window_of_a_colour_change_and_a_camera_equals_that_crop(scenes):
    color, window = pixel_adapt.fit(scenes[:4], scenes[4:8], "color-plus"), np.s_[37:120, 50:201]
    for adapter in (color, Sequence([color, load("camera:F")])):
        assert np.array_equal(adapter(scenes[9], 3, window), adapter(scenes[9], 3)[window])
