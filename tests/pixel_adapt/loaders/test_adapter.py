import pickle

import numpy as np
import pytest

import pixel_adapt
from pixel_adapt import load
from pixel_adapt.adapters.sequence import Sequence
from pixel_adapt.adapters.stages import video_codec
from pixel_adapt.adapters.stages.heif import Heif
from pixel_adapt.loaders.adapter import LoaderAdapter
from pixel_adapt.metrics.fidelity import fidelity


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


def test_a_mixture_keeps_each_of_its_fixed_chains(scene, encodings):
    mixture = load("heif:40|blur:1+heif:45|noise:9")
    expected = [mixture(scene, seed) for seed in range(12)]
    encodings.clear()
    in_worker = pickle.loads(pickle.dumps(LoaderAdapter(mixture, False)))
    assert np.array_equal([in_worker(scene, seed, path="a") for seed in range(12)], expected)
    assert len(encodings) == 2


def test_a_cache_that_cannot_be_written_costs_only_time(scene, encodings, tmp_path):
    (tmp_path / "coded-images").touch()
    assert np.array_equal(LoaderAdapter("heif:40", False)(scene, 0, path="a"), load("heif:40")(scene))


@pytest.mark.parametrize("spec", ["heif:20,effort=0", "heif:20,effort=-1"])
@pytest.mark.parametrize("shape", [(1, 1), (63, 65), (70, 128)])
def test_kept_heif_gives_the_adapters_pixels_at_any_size(encodings, spec, shape):
    image = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    assert np.array_equal(LoaderAdapter(spec, False)(image, 0, path="a"), load(spec)(image))


def test_heif_with_large_blocks_looks_like_heif(scenes):
    true, again, quick = (
        [load(f"blur:1+noise:5+heif:32{option}")(scene, seed) for scene in scenes[:2]]
        for seed, option in enumerate(["", "", ",effort=-1"])
    )
    assert fidelity(scenes[:2], quick, true, again) > 0.9
    assert np.abs(np.mean(quick, axis=(0, 1, 2)) - np.mean(scenes[:2], axis=(0, 1, 2))).max() < 0.5


def test_a_video_codec_codes_only_the_crop_and_it_looks_like_the_whole_frames(scenes, monkeypatch):
    frame, kept = np.vstack([np.hstack(scenes[:2]), np.hstack(scenes[2:4])]), np.s_[100:300, 150:420]
    camera = load("blur:1+noise:4+h264:36|blur:1+noise:5+h264:36")
    true, again = ([camera(frame, seed)[kept]] for seed in (1, 2))
    shapes, encode = [], video_codec.encode_key_frame
    monkeypatch.setattr(
        video_codec, "encode_key_frame", lambda image, *rest: shapes.append(image.shape) or encode(image, *rest)
    )
    assert fidelity([frame[kept]], [LoaderAdapter(camera, False)(frame, 0, kept)[kept]], true, again) > 0.95
    assert np.array_equal(camera(frame, 1, kept), true[0])
    assert shapes == [(320 - 80, 448 - 128, 3), frame.shape]  # margins of 4 for blur and 16 for the codec, on the grid


@pytest.mark.parametrize("spec", ["blur:1+noise:5+heif:32,effort=0", "blur:1+noise:5+webp:40"])
def test_a_noisy_slow_codec_codes_only_the_crop(scenes, spec):
    frame, kept = np.vstack([np.hstack(scenes[:2]), np.hstack(scenes[2:4])]), np.s_[100:300, 150:420]
    true, again = ([load(spec)(frame, seed)[kept]] for seed in (1, 2))
    adapter, elsewhere = LoaderAdapter(spec, False), frame.copy()
    elsewhere[:64] = 0
    assert np.array_equal(crop := adapter(frame, 0, kept, "a")[kept], adapter(elsewhere, 0, kept, "a")[kept])
    assert fidelity([frame[kept]], [crop], true, again) > 0.95


def test_a_window_of_a_colour_change_and_a_camera_equals_that_crop(scenes):
    color, window = pixel_adapt.fit(scenes[:4], scenes[4:8], "color-plus"), np.s_[37:120, 50:201]
    for adapter in (color, Sequence([color, load("camera:F")])):
        assert np.array_equal(adapter(scenes[9], 3, window), adapter(scenes[9], 3)[window])
