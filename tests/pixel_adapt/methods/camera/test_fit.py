from collections.abc import Sequence

import cv2
import numpy as np
import pytest

import pixel_adapt
from pixel_adapt import InputError, load
from pixel_adapt.adapters.stages.curve import Curve
from pixel_adapt.adapters.stages.registry import STAGES
from pixel_adapt.adapters.stages.scale import resized
from pixel_adapt.adapters.stages.search_space import Parameter, Term
from pixel_adapt.methods.camera.effort import with_least_effort
from pixel_adapt.methods.camera.statistics.cepstrum import motion_path
from pixel_adapt.metrics.fidelity import fidelity
from pixel_adapt.metrics.image_samples import sample_images
from pixel_adapt.synthetic.streets.render import render_street


def through(spec, images, seed=0):
    return [load(spec)(image, 1000 * seed + index) for index, image in enumerate(images)]


def fit(source, target, **options):
    return pixel_adapt.fit(source, target, "camera", **options)


def score(adapter, spec, unseen):
    return fidelity(unseen, through(adapter, unseen, 1), through(spec, unseen, 2), through(spec, unseen, 3))


def levels(adapter):
    """Each stage's median."""
    return {stage.name: stage.at(0.5).level for stage in adapter.stages}


@pytest.mark.parametrize("spec", ["camera:C", "camera:F", "blur:2", "noise:25", "jpeg:40", "blur:1.5+noise:7"])
def test_a_fit_finds_the_stages_that_the_target_has_and_no_others(scenes, spec):
    adapter = fit(scenes[:16], through(spec, scenes[16:32]))
    assert levels(adapter) == pytest.approx(levels(load(spec)), rel=0.15)
    assert score(adapter, spec, scenes[32:]) > 0.95


@pytest.mark.parametrize("shared", ["identity", "jpeg:70"])
def test_two_sets_from_one_camera_need_no_change(scenes, shared):
    assert fit(through(shared, scenes[:16]), through(shared, scenes[16:])).describe() == "no change"


def test_a_lattice_that_the_source_already_has_is_not_added_again(scenes):
    adapter = fit(through("jpeg:50", scenes[:16]), through("jpeg:50+noise:3", scenes[16:]))
    assert levels(adapter) == pytest.approx({"noise": 3}, rel=0.15)


def test_a_jpeg_that_was_enlarged_afterwards(scenes):
    spec = "scale:0.6+jpeg:25"
    adapter = fit(scenes[:12], through(spec, scenes[12:24]))
    assert levels(adapter)["scale"] == pytest.approx(0.6, abs=0.02)
    assert score(adapter, spec, scenes[32:]) > 0.8


def test_a_real_sensors_noise(scenes):
    spec = "noise:12,dark=0.5,bright=1.4,chroma=0.5,grain=0.8,chroma_grain=1.6"
    adapter = fit(scenes[:16], through(spec, scenes[16:32]))
    (noise,) = [stage for stage in adapter.stages if stage.name == "noise"]
    assert (noise.grain, noise.chroma_grain) == pytest.approx((0.8, 1.6), rel=0.25)
    assert noise.bright > 1.2 * noise.dark
    assert score(adapter, spec, scenes[32:]) > 0.93


def test_a_soft_lens_behind_sharpening_is_not_taken_for_a_sharp_one(scenes):
    spec = "blur:1.3+sharpen:1.5,radius=1.8+jpeg:50"
    assert levels(fit(scenes[:16], through(spec, scenes[16:32]))) == pytest.approx(levels(load(spec)), rel=0.35)


@pytest.mark.parametrize(("length", "angle"), [(9, 20), (12, 60), (20, -30)])
def test_the_cepstrum_shows_the_path_of_motion_blur(scenes, length, angle):
    blurred = through(f"motion:{length},angle={angle}+noise:2+jpeg:80", scenes[:9])
    log_length, cosine, sine = np.median([motion_path([image]) for image in blurred], axis=0)
    assert np.exp(log_length) == pytest.approx(length, rel=0.15)
    assert -np.degrees(np.arctan2(sine, cosine)) / 2 == pytest.approx(angle, abs=8)


def test_a_lens_and_a_white_balance(scenes):
    bright = through("warmth:0,gain=0.3", scenes)
    found = levels(fit(bright[:16], through("fringe:1.5+vignette:0.4+noise:5+warmth:0.25", bright[16:32])))
    assert [found[name] for name in ("fringe", "vignette", "warmth")] == pytest.approx([1.5, 0.4, 0.25], rel=0.35)


def test_several_gains_and_qualities_give_ranges(scenes):
    specs = [f"noise:{level}+jpeg:{quality}" for level in (6, 24) for quality in (90, 60)] * 4
    noise, jpeg = fit(scenes[:16], [load(spec)(scenes[16 + n], n) for n, spec in enumerate(specs)]).stages
    assert set(jpeg.level) == {60, 90}
    assert (noise.at(0.1).level, noise.at(0.9).level) == pytest.approx((6, 24), rel=0.4)


@pytest.mark.parametrize("larger", ["source", "target"])
def test_the_look_agrees_at_the_size_that_a_network_sees(larger):
    sizes = {"source": (128, 192), "target": (128, 192), larger: (384, 576)}
    source = [render_street(seed, *sizes["source"])[0] for seed in range(8)]
    target = through("noise:24", [render_street(seed, *sizes["target"])[0] for seed in range(8, 16)])
    adapter = fit(source, target)
    assert {adapter.fitting["source_size"], adapter.fitting["target_size"]} == {"192×128", "576×384"}

    def noise_as_seen(who, size):
        return resized(who(np.full((*size, 3), 128, np.uint8), 0), 96, 144).std()

    wanted = noise_as_seen(load("noise:24"), sizes["target"])
    assert noise_as_seen(adapter, sizes["source"]) == pytest.approx(wanted, rel=0.3)
    assert "scale" not in levels(fit(source[:2], target[:2], settings={"compare": "pixels"}))


def test_a_seed_repeats_a_fit(scenes):
    fits = [fit(scenes[:4], through("noise:9", scenes[4:8]), seed=7) for _ in range(2)]
    assert fits[0].fingerprint() == fits[1].fingerprint()


def test_one_image_on_each_side_is_enough(scenes):
    assert levels(fit(scenes[:1], through("noise:20", scenes[1:2])))["noise"] == pytest.approx(20, rel=0.15)


def test_a_huge_set_is_sampled_not_read(scenes):
    class Huge(Sequence):
        reads = 0

        def __len__(self):
            return 1_000_000

        def __getitem__(self, index):
            Huge.reads += 1
            return scenes[index % len(scenes)]

    sample_images(Huge(), "source", 0)
    assert 0 < Huge.reads <= 48


def test_bad_input_is_named(tmp_path, scenes):
    with pytest.raises(InputError, match=r"target folder .* holds no images"):
        fit(scenes, tmp_path)
    with pytest.raises(InputError, match="target images are too small"):
        fit(scenes, [scenes[0][-40:, :40]])
    with pytest.raises(InputError, match="uint8"):
        fit(scenes, [np.zeros((99, 99, 3))])
    with pytest.raises(InputError, match="Did you mean camera"):
        pixel_adapt.fit(scenes, scenes, "camra")


@pytest.mark.parametrize(
    ("spec", "effort"),
    [
        ("blur:2+noise:3+heif:30", -1),
        ("noise:10+heif:37", 6),
        ("blur:1+noise:40+heif:32", 6),
        ("heif:40", 6),
        ("noise:5+jpeg:30", None),
    ],
)
def test_heif_gets_its_fastest_preset_only_where_that_hardly_shows(scenes, spec, effort):
    assert (
        getattr(with_least_effort(load(spec).stages, sample_images(scenes[:6], "source", 0), 0)[-1], "effort", None)
        == effort
    )


@pytest.mark.parametrize("spec", ["heif:47", "jpeg:5", "jpeg2000:27"])
def test_a_coarse_codec_alone_gets_no_noise(scenes, spec):
    assert levels(fit(scenes[:12], through(spec, scenes[12:24]))) == pytest.approx(levels(load(spec)), abs=1.5)


@pytest.mark.parametrize("spec", ["exposure:-4.5+noise:3", "veil:1.3", "chroma:0+jpeg:40", "motion:11,angle=30"])
def test_night_fog_monochrome_and_motion_are_found(scenes, spec):
    adapter = fit(scenes[:18], through(spec, scenes[18:]))
    assert levels(adapter) == pytest.approx(levels(load(spec)), rel=0.2)
    wanted = load(spec)(scenes[0], 0).astype(int)
    errors = [
        np.abs(cv2.blur(image, (3, 3)) - cv2.blur(wanted.astype(np.uint8), (3, 3)).astype(int)).mean()
        for image in (*through(adapter, scenes[:1] * 5), scenes[0])
    ]
    assert np.median(errors[:-1]) < 0.3 * errors[-1]


def test_an_exposure_that_changes_between_frames_gives_a_range(scenes):
    (exposure,) = fit(scenes[:18], through("exposure:-6..-2", scenes[18:])).stages
    assert (exposure.at(0.1).level, exposure.at(0.9).level) == pytest.approx((-5.6, -2.4), abs=0.8)


def test_day_and_night_in_one_folder_give_two_cameras(scenes):
    adapter = fit(scenes[:16], through("jpeg:40", scenes[16:28]) + through("exposure:-6+noise:4", scenes[28:]))
    night, day = sorted(zip(adapter.weights, map(levels, adapter.parts), strict=True), key=lambda part: part[0])
    assert (night[0], day) == (0.4, (0.6, {"jpeg": 40}))
    assert night[1] == pytest.approx({"exposure": -6, "noise": 4}, rel=0.2)


def test_a_new_stage_needs_only_its_declaration(scenes, monkeypatch):
    class Lift(Curve):
        name, wording, limits, order = "lift", "black at {}", (0, 1), 75
        terms = (Term((Parameter("level", 0, 0.9, (0.2, 0.5), 0.03, log=False),), is_common=True),)

        def curve(self, values):
            return np.maximum(values, self.level)

    monkeypatch.setitem(STAGES, "lift", Lift)
    assert levels(fit(scenes[:18], through("lift:0.45", scenes[18:])))["lift"] == pytest.approx(0.45, abs=0.02)


def test_a_strong_denoiser_behind_strong_noise_is_found(scenes):
    target = through("noise:15+denoise:70,radius=3", scenes[16:32])
    found = {stage.name: stage.level for stage in pixel_adapt.fit(scenes[:16], target, "camera").stages}
    assert found == pytest.approx({"noise": 15, "denoise": 70}, rel=0.3)
