import struct

import cv2
import numpy as np
import pytest
from PIL import Image

from pixel_adapt import InputError
from pixel_adapt.io.images import read_image
from pixel_adapt.io.masks import read_mask

RAMP = np.linspace(0, 1, 96).reshape(8, 12)
FORMS = [("png", 1), ("png", 3), ("png", 4), ("tif", 1), ("tif", 3), ("pgm", 1), ("ppm", 3)]


def write(path, values, channels):
    planes = [values] * min(channels, 3) + [np.full(values.shape, 65535)] * (channels == 4)
    assert cv2.imwrite(str(path), np.dstack(planes).astype(np.uint16))
    return path


def write_tiff(path, data, width, height, bits, channels, orientation=1):
    tags = {256: width, 257: height, 258: bits, 259: 1, 262: 1 + (channels > 1), 273: 8, 274: orientation}
    tags |= {277: channels, 278: height, 279: len(data)}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    path.write_bytes(b"II*\0" + struct.pack("<I", 8 + len(data)) + data + struct.pack("<H", 10) + entries + bytes(4))
    return path


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
@pytest.mark.parametrize(("suffix", "channels"), FORMS)
def test_sensor_data_in_the_low_bits_is_refused(tmp_path, suffix, channels, bits):
    paths = [write(tmp_path / f"{name}.{suffix}", RAMP * (2**bits - 1), channels) for name in "ab"]
    with pytest.raises(InputError, match=rf"a\.{suffix} has 16 bits, but no value above {2**bits - 1}"):
        read_image(paths[0])


@pytest.mark.parametrize(("suffix", "channels"), FORMS)
def test_a_dark_frame_among_bright_ones_stays_dark(tmp_path, suffix, channels):
    (tmp_path / f"broken.{suffix}").touch()
    for name, peak in {"day": 65535, "night": 4095}.items():
        image = read_image(write(tmp_path / f"{name}.{suffix}", RAMP * peak, channels))
        assert np.abs(image - RAMP[..., None] * peak / 257).max() <= 1


@pytest.mark.parametrize("step", [16, 64, 257])
def test_a_dark_frame_that_was_scaled_to_16_bits_needs_no_bright_one(tmp_path, step):
    values = np.arange(24).reshape(4, 6) * step
    assert np.array_equal(read_image(write(tmp_path / "a.png", values, 1))[..., 0], np.rint(values / 257))


def test_a_tiff_that_declares_12_bits_has_that_range(tmp_path):
    path = write_tiff(tmp_path / "a.tif", bytes.fromhex("000fff800111"), 4, 1, 12, 1)
    assert read_image(path)[0, :, 0].tolist() == [0, 255, 128, 17]


@pytest.mark.parametrize(("suffix", "channels"), FORMS)
def test_a_16_bit_mask_gives_its_stored_values(tmp_path, suffix, channels):
    values = np.array([[0, 1, 2, 26001, 26002, 65535]])
    assert np.array_equal(read_mask(write(tmp_path / f"a.{suffix}", values, channels))[0], values)


def test_a_16_bit_colour_is_named_as_its_8_bit_one(tmp_path):
    for scale in (1, 257):
        cv2.imwrite(str(tmp_path / "a.png"), np.array([[[0, 0, 0], [1, 2, 128]]], np.uint16) * scale)
        assert read_mask(tmp_path / "a.png")[0].tolist() == [[0, 0x800201]]
    cv2.imwrite(str(tmp_path / "a.png"), np.array([[[0, 0, 1000], [0, 0, 1001]]], np.uint16))
    with pytest.raises(InputError, match="same in 8 bits"):
        read_mask(tmp_path / "a.png")


def test_a_16_bit_colour_mask_is_turned_upright(tmp_path, save):
    values, exif = np.arange(6).reshape(2, 3), Image.Exif()
    exif[0x0112] = 6
    tiff = write_tiff(tmp_path / "a.tif", values.repeat(3).astype("<u2").tobytes(), 3, 2, 16, 3, orientation=6)
    tagged = save(tmp_path / "tagged.png", values.astype(np.uint8), exif=exif).read_bytes()
    chunk = tagged[tagged.index(b"eXIf") - 4 : tagged.index(b"IDAT") - 4]
    plain, header_size = write(png := tmp_path / "a.png", values, 3).read_bytes(), 33
    png.write_bytes(plain[:header_size] + chunk + plain[header_size:])
    for path in (tiff, png):
        assert np.array_equal(read_mask(path)[0], np.rot90(values, -1))


def test_a_mask_of_fractions_is_refused(tmp_path, save):
    with pytest.raises(InputError, match="fractions"):
        read_mask(save(tmp_path / "a.tif", np.array([[0, 0.9]], np.float32)))
