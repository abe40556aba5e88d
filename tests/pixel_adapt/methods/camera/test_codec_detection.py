import io

import numpy as np
import pytest
from PIL import Image

from pixel_adapt import load
from pixel_adapt.adapters.chain import Chain
from pixel_adapt.io.image_sets import ImageFiles
from pixel_adapt.methods.camera.codecs.detection import detect_codec
from pixel_adapt.metrics.image_samples import sample_images


def through(spec, images):
    return [load(spec)(image, index) for index, image in enumerate(images)]


def detected(images, source):
    return detect_codec(sample_images(images, "target", 0), sample_images(source, "source", 0))


def codec_of(images, source):
    return (found := detected(images, source)) and found.stage


def through_pillow(images, codec, **options):
    def code(image):
        coded = io.BytesIO()
        Image.fromarray(image).save(coded, codec, **options)
        return np.asarray(Image.open(coded))

    return [code(image) for image in images]


@pytest.mark.parametrize("quality", [None, 3, 18, 50, 77, 95])
@pytest.mark.parametrize("before", ["identity", "noise:40"])
def test_jpeg_quality_is_read_exactly_from_pixels(scenes, before, quality):
    coded = through(f"{before}+jpeg:{quality}" if quality else before, scenes[:6])
    codec = codec_of(coded, scenes[6:12])
    assert (codec and (codec.name, codec.level)) == (quality and ("jpeg", quality))


@pytest.mark.parametrize("subsampling", ["4:2:0", "4:2:2", "4:4:4"])
def test_other_tables_and_subsamplings_are_read_from_pixels(scenes, subsampling):
    steps = [7 + 2 * (place // 8) + 3 * (place % 8) for place in range(64)]
    coded = through_pillow(through("noise:25", scenes[:6]), "JPEG", qtables=[steps, [9] * 64], subsampling=subsampling)
    codec = codec_of(coded, scenes[6:12])
    assert codec.subsampling == int(subsampling.replace(":", ""))
    assert list(codec.tables[:64]) == steps
    assert codec.tables[65] == 9


@pytest.mark.parametrize(("spec", "tolerance"), [("heif:31", 0), ("heif:44", 0), ("webp:50", 8)])
def test_other_codecs_are_told_apart_from_pixels(scenes, spec, tolerance):
    codec = codec_of(through(f"noise:6+{spec}", scenes[:6]), scenes[6:12])
    assert (codec.name, codec.level) == (spec[:4], pytest.approx(int(spec[5:]), abs=tolerance))


@pytest.mark.parametrize(("spec", "tolerance"), [("heif:32", 0), ("webp:85", 3)])
def test_a_codec_is_found_under_noise_that_hides_its_blocks(scenes, spec, tolerance):
    codec = codec_of(through(f"noise:45+{spec}", scenes[:3]), scenes[6:9])
    assert (codec.name, codec.level) == (spec[:4], pytest.approx(int(spec[5:]), abs=tolerance))


def test_a_header_gives_tables_that_the_pixels_do_not_show(scenes, tmp_path, save):
    steps = list(range(100, 228))
    for number, scene in enumerate(through("blur:3", scenes[:4])):
        save(tmp_path / f"{number}.jpg", scene, qtables=[steps[:64], steps[64:]], subsampling="4:2:2")
    codec = codec_of(ImageFiles(sorted(tmp_path.iterdir())), scenes[4:8])
    assert (list(codec.tables), codec.subsampling) == (steps, 422)


def test_pixels_overrule_the_header_of_a_later_fine_jpeg(scenes, tmp_path, save):
    for number, scene in enumerate(through("jpeg:25", scenes[:4])):
        save(tmp_path / f"{number}.jpg", scene, quality=97)
    assert codec_of(ImageFiles(sorted(tmp_path.iterdir())), scenes[4:8]).level == 25


def test_a_jpeg_that_was_cropped_afterwards(scenes):
    cropped = [image[number % 8 :, 5:] for number, image in enumerate(through("jpeg:35", scenes[:8]))]
    assert codec_of(cropped, scenes[8:16]).level == 35


@pytest.mark.parametrize(
    ("options", "expected"),
    [({"irreversible": True, "mct": 1}, {}), ({}, {"color_transform": 0, "reversible": 1})],
    ids=["usual", "pillow's default"],
)
def test_the_variant_of_jpeg_2000_is_told_from_pixels(scenes, options, expected):
    found = detected(through_pillow(through("noise:6", scenes[:6]), "JPEG2000", quality_layers=[20], **options), scenes)
    assert (found.kind.name, found.options) == ("jpeg2000", expected)


def test_a_turned_jpegs_tables_and_subsampling_are_turned_with_its_pixels(scenes, tmp_path, save):
    steps, exif = [5 + 9 * (place % 8) for place in range(64)], Image.Exif()
    exif[0x0112] = 6
    for number, scene in enumerate(scenes[:3]):
        save(tmp_path / f"{number}.jpg", scene, qtables=[steps] * 2, subsampling="4:2:2", exif=exif)
    files = ImageFiles(sorted(tmp_path.iterdir()))
    codec = codec_of(files, scenes[4:8])
    assert (list(codec.tables[:64]), codec.subsampling) == ([5 + 9 * (place // 8) for place in range(64)], 440)
    upright = np.rot90(scenes[0], -1)
    assert (
        np.abs(Chain([codec])(upright) - files[0].astype(int)).mean()
        < 0.2 * np.abs(upright - files[0].astype(int)).mean()
    )
