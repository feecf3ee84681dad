import pytest

from hmax.errors import DatasetError
from hmax.evaluation import uiuc
from tests.blobs import blob_model, small_uiuc


def window(row, column, width=100):
    return (column, row, column + width, row + 0.4 * width)


@pytest.mark.parametrize(
    ("test_set", "car", "found", "is_hit"),
    [
        ("single-scale", window(50, 50), window(60, 50), True),
        ("single-scale", window(50, 50), window(61, 50), False),
        ("single-scale", window(50, 50), window(50, 25), True),
        ("single-scale", window(50, 50), window(50, 24), False),
        ("single-scale", window(50, 50), window(56, 70), True),
        ("single-scale", window(50, 50), window(57, 70), False),
        ("single-scale", window(50, 50), window(50, 50, 200), True),
        ("multi-scale", window(50, 50, 200), window(70, 50, 200), True),
        ("multi-scale", window(50, 50, 200), window(71, 50, 200), False),
        ("multi-scale", window(50, 50, 200), window(50, 100, 200), True),
        ("multi-scale", window(50, 50, 200), window(60, 75, 150), True),
        ("multi-scale", window(50, 50, 200), window(61, 76, 148), False),
    ],
)
def test_a_hit_lies_in_the_ellipse(test_set, car, found, is_hit):
    assert uiuc.find_hits([found], [1], [car], test_set).tolist() == [is_hit]


def test_the_best_box_takes_the_first_car_and_duplicates_are_false():
    cars = [window(50, 50), window(50, 80)]
    boxes = [window(50, 50), window(50, 70), window(50, 80), window(50, 81)]
    hits = uiuc.find_hits(boxes, [3, 4, 2, 1], cars, "single-scale")
    assert hits.tolist() == [False, True, True, False]


def test_equal_error_keeps_as_many_boxes_as_there_are_cars(tmp_path):
    model, samples = blob_model("car"), uiuc.load_test_set(small_uiuc(tmp_path), "single-scale")
    assert uiuc.evaluate_uiuc(model, tmp_path, "single-scale") == uiuc.UiucScore(1, 2, 1)
    predictions = uiuc.predict_test_set(model, samples, "single-scale")
    at_half = uiuc.score_uiuc(samples, predictions, "single-scale", min_confidence=0.5)
    assert at_half == uiuc.UiucScore(found=2, cars=2, false_boxes=1)


def test_an_incomplete_test_set_is_refused(tmp_path):
    (small_uiuc(tmp_path) / "TestImages/test-1.pgm").unlink()
    with pytest.raises(DatasetError, match=r"incomplete.*test-1\.pgm"):
        uiuc.load_test_set(tmp_path, "single-scale")
