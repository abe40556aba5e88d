import numpy as np
import pytest
from PIL import Image, ImageFilter

import pixel_adapt
from pixel_adapt import InputError
from pixel_adapt.adapters.color.cube_export import export_cube
from pixel_adapt.adapters.color.lut import ColorLut, node_colors
from pixel_adapt.adapters.color.lut_kernels import apply_lut
from pixel_adapt.adapters.color.operations import adjust
from pixel_adapt.cli.apply_folder import apply_to_files

COLORS = np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8)
COLORS[0, :256] = np.arange(256)[:, None]


def test_the_identity_table_changes_no_value():
    assert np.array_equal(apply_lut(COLORS, ColorLut(node_colors())), COLORS)


def test_a_table_gives_what_the_operations_give_directly():
    alphas, pixels = np.array([0.1, 0.3, -0.2]), COLORS.reshape(-1, 3).T / 255
    error = np.abs(
        apply_lut(COLORS, ColorLut(adjust(node_colors(), alphas, pixels))).reshape(-1, 3).T
        - 255 * adjust(pixels, alphas)
    )
    assert error.mean() < 0.35
    assert error.max() < 4


def test_illumination_scales_each_side_and_saturates():
    lit = apply_lut(np.full((4, 100, 3), 200, np.uint8), ColorLut(node_colors(), np.array([[0.5, 1.5]])))
    assert (lit[0, 0, 0], lit[0, -1, 0]) == (100, 255)


def test_a_cube_file_does_in_pillow_what_apply_does(tmp_path, scenes, save):
    warm = [pixel_adapt.load("warmth:0.4+gamma:1.3")(image) for image in scenes[4:8]]
    adapter, image = (
        pixel_adapt.fit(scenes[:4], warm, "color-plus", preset="style"),
        save(tmp_path / "a.png", scenes[9]),
    )
    export_cube(adapter, image, tmp_path / "a.cube", 3)
    apply_to_files(adapter, image, tmp_path / "out", 3)
    graded = Image.open(image).filter(
        ImageFilter.Color3DLUT(33, np.loadtxt(tmp_path / "a.cube", skiprows=2).ravel().tolist())
    )
    applied = np.array(Image.open(tmp_path / "out/a.png"), int)
    assert np.abs(applied - graded).mean() < 0.5 < 10 < np.abs(applied - scenes[9]).mean()


def test_what_is_no_lut_is_not_exported(tmp_path, scenes, save):
    image = save(tmp_path / "a.png", scenes[0])
    for adapter, message in (
        (pixel_adapt.load("blur:1"), "Only a colour"),
        (pixel_adapt.fit(scenes, scenes, "color-plus"), "style"),
    ):
        with pytest.raises(InputError, match=message):
            export_cube(adapter, image, tmp_path / "a.cube", 0)
