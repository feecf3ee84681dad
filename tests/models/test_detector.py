"""Options mean the same for each method."""

import re

import numpy as np
import pytest

import hmax
from hmax.errors import TooLargeError
from hmax.results import Options
from tests import shapes
from tests.images.pictures import picture

HOG_STREET = str(shapes.FIXTURES / "window-street.safetensors")


@pytest.mark.parametrize(
    "name", ["street", HOG_STREET, "street-ebim"], ids=["street", "hog", "ebim"]
)
@pytest.mark.parametrize("sizes", [{}, {"max_size": 150}, {"min_size": 40}])
def test_labels_is_only_a_filter(name, sizes):
    model, scene = hmax.load(name), picture().resize((500, 300))
    every = model.detect(scene, min_confidence=0, **sizes)
    assert every.detections
    for label in model.labels:
        alone = model.detect(scene, min_confidence=0, labels=label, **sizes)
        assert alone.detections == [found for found in every.detections if found.label == label]


def test_a_model_of_large_objects_searches_any_size_that_needs_no_enlarging():
    model = hmax.load(HOG_STREET).with_filters(min_size=200)
    assert model.workload(4000, 3000, Options(min_size=60)) == 4000 * 3000
    assert model.workload(4000, 3000, Options(min_size=26)) == pytest.approx(4 * 4000 * 3000)
    assert model.detect(np.zeros((3000, 4000), np.uint8), min_size=60).detections == []


@pytest.mark.parametrize("name", ["window-default", "ebim"])
def test_no_method_caps_a_crowd(name):
    model = hmax.load(shapes.FIXTURES / f"{name}.safetensors")
    crowd = shapes.ground(np.random.default_rng(0), 1800, 1800)
    for x, y in np.ndindex(20, 20):
        shapes.draw(crowd, model.labels[0], 90 * x + 13, 90 * y + 13, 64)
    found = model.detect(crowd, labels=model.labels[0], min_size=56, max_size=72).detections
    places = {
        (box.x_min + 32) // 90 * 20 + (box.y_min + 32) // 90 for box in (d.box for d in found)
    }
    assert len(places) >= 390


@pytest.mark.parametrize("name", ["window-default", "window-paper", "ebim"])
def test_the_size_that_a_refusal_names_is_the_least_within_the_limit(name):
    model = hmax.load(shapes.FIXTURES / f"{name}.safetensors")
    with pytest.raises(TooLargeError) as refusal:
        model.detect(np.tile(shapes.scene(0)[0], (10, 10)), min_size=1)
    limit, least = map(int, re.search(r"limit is (\d+).* to (\d+) or", str(refusal.value)).groups())
    fits, over = (model.searched_pixels(3000, 2000, Options(min_size=least - n)) for n in (0, 1))
    assert fits < 1e6 * (limit + 0.5)
    assert over > 1e6 * (limit - 0.5)
