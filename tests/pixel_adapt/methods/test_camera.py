import io
from collections.abc import Sequence

import numpy as np
import pytest
from PIL import Image

import pixel_adapt
from pixel_adapt import InputError, load
from pixel_adapt.adapters.stages.processing import resized
from pixel_adapt.io.image_sets import ImageFiles
from pixel_adapt.methods.camera.coding import Coding, find_coding
from pixel_adapt.methods.camera.effort import with_least_effort
from pixel_adapt.methods.camera.search import Search
from pixel_adapt.methods.camera.selection import without_needless_stages
from pixel_adapt.methods.camera.signature import Measures, Spectra
from pixel_adapt.methods.camera.simulation import Simulation
from pixel_adapt.methods.camera.unknowns import Knowns
from pixel_adapt.metrics.fidelity import fidelity
from pixel_adapt.metrics.image_samples import sample_images
from pixel_adapt.synthetic.skies.render import render_sky
from pixel_adapt.synthetic.streets.render import render_street


def through(spec, images, seed=0):
    return [load(spec)(image, 1000 * seed + index) for index, image in enumerate(images)]


def fit(source, target, **options):
    return pixel_adapt.fit(source, target, "camera", **options)


def codec_of(images, source):
    return find_coding(sample_images(images, "target", 0), sample_images(source, "source", 0))


def through_pillow(images, codec, **options):
    def code(image):
        coded = io.BytesIO()
        Image.fromarray(image).save(coded, codec, **options)
        return np.asarray(Image.open(coded))

    return [code(image) for image in images]


def score(adapter, spec, unseen):
    return fidelity(unseen, through(adapter, unseen, 1), through(spec, unseen, 2), through(spec, unseen, 3))


def levels(adapter):
    return {stage["name"]: stage["level"] for stage in adapter.parameters()["stages"]}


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


@pytest.mark.parametrize("quality", [None, 3, 18, 50, 77, 95])
@pytest.mark.parametrize("before", ["identity", "noise:40"])
def test_jpeg_quality_is_read_exactly_from_pixels(scenes, before, quality):
    coded = through(f"{before}+jpeg:{quality}" if quality else before, scenes[:6])
    codec = codec_of(coded, scenes[6:12]).codec
    assert (codec and (codec.name, codec.level)) == (quality and ("jpeg", quality))


@pytest.mark.parametrize("subsampling", ["4:2:0", "4:2:2", "4:4:4"])
def test_other_tables_and_subsamplings_are_read_from_pixels(scenes, subsampling):
    steps = [7 + 2 * (place // 8) + 3 * (place % 8) for place in range(64)]
    coded = through_pillow(through("noise:25", scenes[:6]), "JPEG", qtables=[steps, [9] * 64], subsampling=subsampling)
    codec = codec_of(coded, scenes[6:12]).codec
    assert codec.subsampling == int(subsampling.replace(":", ""))
    assert list(codec.tables[:64]) == steps
    assert codec.tables[65] == 9


@pytest.mark.parametrize(("spec", "tolerance"), [("heif:31", 0), ("heif:44", 0), ("webp:50", 8), ("jpeg2000:33", 20)])
def test_other_codecs_are_told_apart_from_pixels(scenes, spec, tolerance):
    codec = codec_of(through(f"noise:6+{spec}", scenes[:6]), scenes[6:12]).codec
    assert {codec.name: codec.level} == pytest.approx(levels(load(spec)), abs=tolerance)


@pytest.mark.parametrize(("spec", "tolerance"), [("heif:32", 0), ("webp:85", 3)])
def test_a_codec_is_found_under_noise_that_hides_its_blocks(scenes, spec, tolerance):
    codec = codec_of(through(f"noise:45+{spec}", scenes[:3]), scenes[6:9]).codec
    assert {codec.name: codec.level} == pytest.approx(levels(load(spec)), abs=tolerance)


def test_a_header_gives_tables_that_the_pixels_do_not_show(scenes, tmp_path, save):
    steps = list(range(100, 228))
    for number, scene in enumerate(through("blur:3", scenes[:4])):
        save(tmp_path / f"{number}.jpg", scene, qtables=[steps[:64], steps[64:]], subsampling="4:2:2")
    codec = codec_of(ImageFiles(sorted(tmp_path.iterdir())), scenes[4:8]).codec
    assert (list(codec.tables), codec.subsampling) == (steps, 422)


def test_pixels_overrule_the_header_of_a_later_fine_jpeg(scenes, tmp_path, save):
    for number, scene in enumerate(through("jpeg:25", scenes[:4])):
        save(tmp_path / f"{number}.jpg", scene, quality=97)
    assert codec_of(ImageFiles(sorted(tmp_path.iterdir())), scenes[4:8]).codec.level == 25


def test_a_jpeg_that_was_cropped_afterwards(scenes):
    cropped = [image[number % 8 :, 5:] for number, image in enumerate(through("jpeg:35", scenes[:8]))]
    assert codec_of(cropped, scenes[8:16]).codec.level == 35


def test_a_jpeg_that_was_enlarged_afterwards(scenes):
    spec = "scale:0.6+jpeg:25"
    adapter = fit(scenes[:12], through(spec, scenes[12:24]))
    assert levels(adapter)["scale"] == pytest.approx(0.6, abs=0.02)
    assert score(adapter, spec, scenes[32:]) > 0.8


def test_a_real_sensors_noise(scenes):
    spec = "noise:12,dark=0.5,bright=1.4,chroma=0.5,grain=0.8,chroma_grain=1.6"
    adapter = fit(scenes[:10], through(spec, scenes[16:26]))
    (noise,) = [stage for stage in adapter.stages if stage.name == "noise"]
    assert (noise.grain, noise.chroma_grain) == pytest.approx((0.8, 1.6), rel=0.25)
    assert noise.bright > 1.2 * noise.dark
    assert score(adapter, spec, scenes[32:]) > 0.93


def test_a_lens_and_a_white_balance(scenes):
    bright = through("warmth:0,gain=0.3", scenes)
    found = levels(fit(bright[:16], through("fringe:1.5+vignette:0.4+noise:5+warmth:0.25", bright[16:32])))
    assert [found[name] for name in ("fringe", "vignette", "warmth")] == pytest.approx([1.5, 0.4, 0.25], rel=0.35)


def test_other_scenery_is_not_taken_for_another_colour_response(scenes):
    skies = [render_sky(seed, 192, 256)[0] for seed in range(16)]
    found = levels(fit(scenes[:16], through("noise:10+jpeg:34", skies)))
    assert not {"warmth", "gamma", "vignette", "fringe"} & set(found)
    assert found["jpeg"] == 34


def test_several_gains_and_qualities_give_ranges(scenes):
    specs = ["noise:6+jpeg:90", "noise:24+jpeg:60"] * 8
    found = levels(fit(scenes[:16], [load(spec)(scenes[16 + n], n) for n, spec in enumerate(specs)]))
    assert set(found["jpeg"]) == {60, 90}
    assert (found["noise"][2], found["noise"][-3]) == pytest.approx((6, 24), rel=0.3)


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
        fit(scenes, [np.zeros((20, 20, 3), np.uint8)])
    with pytest.raises(InputError, match="uint8"):
        fit(scenes, [np.zeros((99, 99, 3))])
    with pytest.raises(InputError, match="Did you mean camera"):
        pixel_adapt.fit(scenes, scenes, "camra")


@pytest.mark.parametrize(
    ("spec", "effort"),
    [
        ("blur:2+noise:3+heif:30", 0),
        ("noise:10+heif:37", 6),
        ("blur:1+noise:40+heif:32", 6),
        ("heif:40", 6),
        ("noise:5+jpeg:30", None),
    ],
)
def test_heif_gets_its_fastest_preset_only_where_that_hardly_shows(scenes, spec, effort):
    simulation = Simulation(sample_images(scenes[:6], "source", 0), 0, lambda: None)
    assert getattr(with_least_effort(load(spec), simulation).stages[-1], "effort", None) == effort


@pytest.mark.parametrize(("spec", "has_noise"), [("heif:47", False), ("noise:30+heif:35", True)])
def test_strong_noise_is_kept_only_if_it_shows_through_heif(spec, has_noise):
    small = [render_street(seed, 96, 128)[0] for seed in range(24)]
    target = [Spectra.of(shot.crops, shot.positions) for shot in sample_images(through(spec, small[12:]), "target", 0)]
    simulation = Simulation(sample_images(small[:12], "source", 0), 0, lambda: None)
    search = Search(simulation, Measures.of(target), Knowns(Coding(load(spec).stages[-1])))
    guess = without_needless_stages(search, {"blur": np.log(0.3), "noise": np.log(30)})
    assert ("noise" in guess) == has_noise
