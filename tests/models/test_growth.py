"""A default smallest size that grows with the image, and decoding no more than that needs."""

import numpy as np
import pytest
from PIL import Image

import hmax
from hmax.models.scales import Growth
from hmax.results import Options
from hmax.server.ui import PAGE_FOLDER
from tests.blobs import blob_model
from tests.images.pictures import STORED_TURNS, rotated, saved

LARGE, SMALL = (1203, 801, 1603, 1001), (200, 200, 240, 240)


@pytest.fixture
def model():
    model = blob_model("car")
    model.growth = Growth(min_size=20, area=400 * 300, power=0.5, least_size=20, sharp_size=20)
    return model


@pytest.fixture(scope="module")
def scene():
    """Its default smallest size is 100."""
    image = Image.new("L", (2003, 1498))
    for box in (LARGE, SMALL):
        image.paste(255, box)
    return image


def boxes(result):
    return np.array(sorted(found.box.xyxy for found in result.detections))


@pytest.mark.parametrize("orientation", [None, *STORED_TURNS])
def test_a_reduced_jpeg_has_the_size_and_boxes_of_the_whole(model, scene, orientation):
    file = rotated(scene, orientation) if orientation else saved(scene, "JPEG")
    assert model.decode(file, Options()).pixels.shape == (375, 501)
    result = model.detect(file)
    assert (result.width, result.height) == scene.size
    assert boxes(result) == pytest.approx(np.array([LARGE]), abs=5)
    assert boxes(model.detect(scene)).tolist() == [list(LARGE)]


@pytest.mark.parametrize(
    ("options", "expected", "width"),
    [
        ({"min_size": 30}, [SMALL, LARGE], 2003),
        ({"min_size": 45}, [LARGE], 1002),
        ({"max_size": 60}, [SMALL], 2003),
        ({"min_size": 100, "max_size": 250}, [], 501),
        ({"region": (100, 100, 500, 400)}, [SMALL], 2003),
        ({"region": (901, 501, 2003, 1498)}, [LARGE], 1002),
    ],
)
def test_sizes_and_regions_stay_in_the_pixels_of_the_whole(model, scene, options, expected, width):
    file = saved(scene, "JPEG", quality=95)
    assert model.decode(file, Options(**options)).pixels.shape[1] == width
    assert boxes(model.detect(file, **options)) == pytest.approx(np.array(expected), abs=3)


def test_other_models_and_small_images_are_decoded_whole(model, scene):
    assert blob_model("car").decode(saved(scene, "JPEG"), Options()).pixels.shape == (1498, 2003)
    small = saved(scene.resize((400, 300)), "JPEG")
    assert model.decode(small, Options(min_size=200)).pixels.shape == (300, 400)


def test_street_reaches_a_small_car_in_a_large_photo_by_min_size():
    street, sample = hmax.load("street"), Image.open(PAGE_FOLDER / "sample.jpg")
    photo = sample.resize((4000, 3000))
    photo.paste(sample.crop((60, 420, 460, 590)).reduce(4), (3000, 2700))
    file = saved(photo, "JPEG", quality=95)

    def finds_it(**options):
        boxes = (found.box for found in street.detect(file, labels="car", **options).detections)
        return any(box.xyxy == pytest.approx((3009, 2707, 3090, 2736), abs=8) for box in boxes)

    assert street.decode(file, Options()).pixels.shape == (750, 1000, 3)
    assert (finds_it(), finds_it(min_size=40)) == (False, True)
