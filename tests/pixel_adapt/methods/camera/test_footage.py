"""Footage as users have it gives the same camera as clean frames do."""

import cv2
import numpy as np
import pytest

import pixel_adapt
from pixel_adapt import load
from pixel_adapt.metrics.image_samples import count_scenes, sample_images

CAMERA = {"blur": 1.5, "noise": 8}


def shots(scenes):
    return [load("blur:1.5+noise:8")(scene, seed) for seed, scene in enumerate(scenes)]


def with_clock(frames):
    return [cv2.putText(one, f"12:00:{n:02}", (10, 24), 0, 0.6, (255,) * 3, 1) for n, one in enumerate(frames)]


def found(source, target):
    adapter = pixel_adapt.fit(source, target, "camera")
    return {stage.name: stage.at(0.5).level for stage in adapter.stages}, adapter.fitting


@pytest.mark.parametrize("level", [0, 16, 128])
def test_bars_are_left_out(scenes, level):
    bars = [np.pad(one, [(64, 64), (0, 0), (0, 0)], constant_values=level) for one in shots(scenes[16:32])]
    assert found(scenes[:16], bars)[0] == pytest.approx(CAMERA, rel=0.2)


def test_one_view_with_a_clock_is_one_scene_and_shows_its_blur(scenes):
    levels, fitting = found(scenes[:24], with_clock(shots(scenes[30:31] * 40)))
    assert (levels, fitting["target_scenes"]) == (pytest.approx(CAMERA, rel=0.3), 1)


def test_a_fixed_views_texture_is_not_taken_for_noise(scenes):
    gravel = load("noise:14,chroma=0.3,grain=0.6")(scenes[30], 0)
    frames = [load("noise:4")(gravel, seed) for seed in range(6)]
    assert found(scenes[:8], frames)[0] == pytest.approx({"noise": 4}, rel=0.25)


def bare_view(spec):
    """Grey ground. A red and white car with a dark window passes through every fifth frame."""
    frames = [(80 + np.indices((192, 256)).sum(axis=0) / 12)[..., None].repeat(3, axis=2) for _ in range(20)]
    for number, frame in enumerate(frames[::5]):
        car = frame[40:150, 45 * number + 10 :][:, :70]
        car[:50], car[50:70], car[70:] = (200, 30, 40), 15, 250
    return [load(spec)(frame.astype(np.uint8), seed) for seed, frame in enumerate(frames)]


def test_a_bare_view_is_not_taken_for_fog_or_monochrome(scenes):
    assert not {"veil", "chroma"} & found(scenes[:16], bare_view("noise:2"))[0].keys()


def test_one_view_at_night_is_few_scenes():
    assert count_scenes(sample_images(bare_view("exposure:-5.5..-4.5+noise:3"), "target", 0)) <= 3


def test_blank_burnt_out_damaged_and_thumbnail_files_are_skipped_and_named(scenes, tmp_path, save):
    for number, shot in enumerate(shots(scenes[16:32])):
        save(tmp_path / f"{number}.png", shot)
        save(tmp_path / f"small/{number}.jpg", shot[::4, ::4])
    for name, level in (("black", 0), ("white", 255)):
        save(tmp_path / f"{name}.png", with_clock([np.full_like(shot, level)])[0])
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "cut.png").write_bytes((tmp_path / "0.png").read_bytes()[:900])
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "loop.png").symlink_to("loop.png")
    with pytest.warns(UserWarning) as warnings:
        assert found(scenes[:16], tmp_path)[0] == pytest.approx(CAMERA, rel=0.2)
    said = " ".join(str(warning.message) for warning in warnings)
    names = (
        "black.png is blank",
        "white.png is burnt out",
        "empty.jpg",
        "cut.png",
        "empty.mp4",
        "loop.png",
        "thumbnail",
    )
    assert [name for name in names if name not in said] == []


def test_a_target_with_no_usable_frame_is_refused(scenes):
    with pytest.raises(pixel_adapt.InputError, match=r"no usable image: image . is blank"):
        pixel_adapt.fit(scenes[:4], [np.zeros_like(scenes[0])] * 3)


@pytest.mark.parametrize(("encoder", "name"), [("libx264", "h264"), ("libx265", "h265")])
def test_a_video_gives_its_codec_and_its_camera(scenes, tmp_path, save_video, encoder, name):
    frames = [load("blur:2")(scene) for scene in scenes[16:32]]
    levels, _ = found(scenes[:16], save_video(tmp_path / "clip.mp4", frames, encoder, qp="34"))
    assert (levels["blur"], levels[name]) == (pytest.approx(2, rel=0.25), pytest.approx(34, abs=6))


def test_frames_of_the_smallest_size_are_measured_although_their_top_row_is_even(scenes):
    frames = [np.vstack([np.full((2, 128, 3), 200, np.uint8), scene[-62:, :128]]) for scene in scenes[:8]]
    assert len(sample_images(frames, "source", 0)) == 8
