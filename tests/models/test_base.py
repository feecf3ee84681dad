"""What every kind of model shares, on a stand-in whose answers are known."""

import subprocess
import sys

import numpy as np
import pytest

import hmax
from hmax.errors import OptionError
from tests.blobs import blob_model

MODEL = blob_model("car", "bus")


def corners(result):
    return [tuple(detection.box.model_dump().values()) for detection in result.detections]


def test_the_result_has_the_documented_shape(photo):
    result = MODEL.detect(photo, max_detections=1).model_dump()
    assert result.pop("elapsed_ms") > 0
    assert result == {
        "model": "unsaved",
        "model_version": MODEL.version,
        "width": 300,
        "height": 200,
        "detections": [
            {
                "label": "car",
                "confidence": 1,
                "score": 1,
                "box": {"x_min": 10, "y_min": 20, "x_max": 110, "y_max": 60},
            }
        ],
        "truncated": True,
        "labels": [
            {"label": "car", "confidence": 1, "score": 1},
            {"label": "bus", "confidence": 0, "score": 0},
        ],
    }


@pytest.mark.parametrize(
    ("options", "confidences"),
    [
        ({}, [1, 0.8]),
        ({"min_confidence": 0}, [1, 0.8, 0.2]),
        ({"min_confidence": 0.8}, [1, 0.8]),
        ({"max_detections": 0}, []),
        ({"labels": "bus"}, []),
        ({"labels": ["bus, car"]}, [1, 0.8]),
        ({"min_size": 70}, [0.8]),
        ({"max_size": 70}, [1]),
    ],
)
def test_options_narrow_the_result(photo, options, confidences):
    assert [found.confidence for found in MODEL.detect(photo, **options).detections] == confidences


@pytest.mark.parametrize("region", ["120,80,900,900", (120.5, 80, 300, 200)])
def test_boxes_from_a_region_are_in_image_pixels(photo, region):
    assert corners(MODEL.detect(photo, region=region)) == [(150, 100, 250, 180)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_confidence": 50}, "min_confidence: .* less than or equal to 1"),
        ({"min_confidence": float("nan")}, "min_confidence"),
        ({"labels": ["dog"]}, "no label 'dog'; its labels are car, bus"),
        ({"region": "1,2,3"}, "four numbers"),
        ({"region": (50, 0, 10, 10)}, "empty or reversed"),
        ({"region": (400, 0, 500, 10)}, "outside the image, which is 300×200"),
        ({"min_size": 80, "max_size": 40}, "above max_size"),
    ],
)
def test_a_bad_option_is_named(photo, options, message):
    with pytest.raises(OptionError, match=message):
        MODEL.detect(photo, **options)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, hmax.cli.app; print({'numpy', 'numba', 'fastapi'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
    assert hmax.Result.__name__ == "Result"


@pytest.mark.parametrize(
    ("side", "options", "count", "truncated"),
    [
        (20, {}, 400, False),
        (20, {"max_detections": 400}, 400, False),
        (20, {"max_detections": 399}, 399, True),
        (101, {}, 10_000, True),
        (101, {"max_detections": 20_000}, 10_201, False),
    ],
)
def test_a_crowd_is_returned_whole_or_marked_as_cut(side, options, count, truncated):
    dots = np.tile(np.array([[255, 0], [0, 0]], np.uint8), (side, side))
    result = MODEL.detect(dots, **options)
    assert (len(result.detections), result.truncated) == (count, truncated)
