"""Deep pixels give the 8-bit picture, whatever else the sensor left in them."""

import numpy as np
import pytest
from PIL import Image

from hmax.images import read_grey
from tests.images.pictures import picture, png, saved

GREY = np.array(picture())
GREY[-4:, -4:] = 0  # it then runs from black to white, so a stretch changes nothing
DEEP, SHARES = GREY.astype(np.uint16), GREY / np.float32(255)

PICTURES = {
    "10 bits": DEEP * 4,
    "12 bits": DEEP * 16,
    "thermal": DEEP + 29000,
    "wide thermal": DEEP * 12 + 27000,
    "signed": GREY.astype(np.int16) - 100,
    "shares": SHARES,
    "kelvin": 290 + 20 * SHARES,
    "freezing kelvin": 268 + 10 * SHARES,
}
FLAWS = {
    "none": np.s_[:0],
    "pixel": np.s_[0, 0],
    "pixels": np.s_[1:30:7, 1:190:9],
    "column": np.s_[:, 3],
    "area": np.s_[:50],
}


def outliers(pixels):
    if pixels.dtype.kind == "f":
        return -9999, np.finfo(np.float32).min, 1e30, np.nan
    return (-32768, 32767) if pixels.dtype.kind == "i" else (65535, 0)


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize("name", PICTURES)
def test_an_offset_hot_pixels_and_nodata_leave_the_picture_as_it_is(name, flaw):
    is_good = np.ones(GREY.shape, bool)
    is_good[FLAWS[flaw]] = False
    for value in outliers(PICTURES[name]):
        pixels = PICTURES[name].copy()
        pixels[~is_good] = value
        for source in (pixels, saved(Image.fromarray(pixels), "TIFF")):
            assert abs(read_grey(source) - GREY.astype(int))[is_good].max() <= 1, value


def test_thermal_data_in_a_colour_file():
    rows = np.dstack([DEEP + 29000] * 3).astype(">u2")
    content = png(200, 120, 16, 2, b"".join(b"\0" + row.tobytes() for row in rows))
    np.testing.assert_array_equal(read_grey(content), GREY)


@pytest.mark.parametrize("convert", [np.int64, np.float32, lambda g: g / 255, lambda g: g * 257])
def test_a_faint_8_bit_picture_stays_faint(convert):
    faint = DEEP // 10 + 100
    np.testing.assert_array_equal(read_grey(convert(faint)), faint)


def test_a_small_bright_object_is_no_hot_pixel():
    night = np.random.default_rng(0).integers(18, 23, (400, 400)).astype(np.uint16)
    night[100:108, 100:104] = np.arange(200, 232).reshape(8, 4)
    np.testing.assert_array_equal(read_grey(night * 257), night)


def test_a_blank_thermal_frame_is_not_stretched_into_noise():
    noise = np.random.default_rng(0).integers(0, 5, (50, 50)).astype(np.uint16)
    np.testing.assert_array_equal(read_grey(noise + 29000), noise)


def test_nearly_opaque_is_not_stretched_to_clear():
    alpha = np.where(GREY < 100, 65400, 65535).astype(np.uint16)
    np.testing.assert_array_equal(read_grey(np.dstack([DEEP * 257] * 3 + [alpha])), GREY)


def test_several_outliers_at_once():
    rng, thermal, heights = np.random.default_rng(0), DEEP + 29000, SHARES.copy()
    is_good = rng.random(GREY.shape) > 0.01
    is_good[:2] = False  # telemetry
    thermal[~is_good] = rng.integers(40000, 65536, (~is_good).sum())
    np.testing.assert_array_equal(read_grey(thermal)[is_good], GREY[is_good])
    heights[:20], heights[20:40] = -9999, -32768
    np.testing.assert_array_equal(read_grey(heights)[40:], GREY[40:])


@pytest.mark.parametrize("offset", [np.int32(2**30), np.float64(1e10)])
def test_any_offset(offset):
    np.testing.assert_array_equal(read_grey(GREY + offset), GREY)
