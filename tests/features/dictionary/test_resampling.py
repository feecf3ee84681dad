import numpy as np
import pytest

from hmax.features.dictionary.resampling import Octaves


def centre_of_mass(pixels):
    return [(pixels * (axis + 0.5)).sum() / pixels.sum() for axis in np.indices(pixels.shape)[::-1]]


@pytest.mark.parametrize("side", [20, 64, 100, 333, 700])
def test_a_crop_is_centred_on_its_area_at_any_scale(side):
    image = np.zeros((801, 903), np.uint8)
    half = side // 4
    image[400 - half : 400 + half, 450 - half : 450 + half] = 255
    area = np.array([[450, 400, 450, 400]]) + side / 2 * np.array([-1, -1, 1, 1])
    assert centre_of_mass(Octaves(image).crops(area, 64)[0]) == pytest.approx([32, 32], abs=0.1)


def test_fine_stripes_shrink_to_grey_and_not_to_a_pattern():
    stripes = np.tile(np.array([0, 255], np.uint8), (600, 300))
    assert np.ptp(Octaves(stripes).crops(np.array([[50, 50, 400, 400]]), 64)) < 3


def test_an_image_wider_than_opencv_warps():
    image = np.zeros((40, 70_000), np.uint8)
    image[10:30, 69_000:69_020] = 255
    (crop,) = Octaves(image).crops(np.array([[68_990, 0, 69_030, 40]]), 40)
    np.testing.assert_array_equal(crop, image[:, 68_990:69_030])
