"""Accuracy floors on the public data sets. The figures themselves come from `benchmarks`."""

import pytest

import hmax
from benchmarks import sets, uiuc
from benchmarks.street import score_rows
from hmax.evaluation.detection import evaluate_detector
from hmax.evaluation.uiuc import TEST_SETS, evaluate_uiuc

pytestmark = pytest.mark.usefixtures("data")


def cars_found(model):
    return [evaluate_uiuc(model, sets.folder("uiuc"), name).found for name in TEST_SETS]


def test_uiuc_car_at_equal_error():
    single, multi = cars_found(hmax.load("uiuc-car"))
    assert single >= 199
    assert multi >= 136


@pytest.mark.parametrize("change", uiuc.CHANGES)
def test_uiuc_car_at_the_default_confidence(change):
    _, score = uiuc.changed_scores(hmax.load("uiuc-car"), change)
    assert score.recall >= 0.95
    assert score.false_boxes <= 7


def test_uiuc_car_raises_few_false_boxes_on_backgrounds():
    false_boxes, photos = uiuc.false_boxes_on_backgrounds(hmax.load("uiuc-car"))
    assert false_boxes <= photos / 10


def test_training_on_uiuc_alone():
    single, multi = cars_found(hmax.train(sets.folder("uiuc")))
    assert single >= 198
    assert multi >= 134


def test_street():
    rows = score_rows(hmax.load("street"))
    floors = {
        "StreetScenes car": 0.72,
        "StreetScenes pedestrian": 0.28,
        "VOC bicycle, photos with one": 0.60,
        "near people, both sets": 0.43,
    }
    assert {
        name: rows[name].ap50.value for name in floors if rows[name].ap50.value < floors[name]
    } == {}


def test_eighteen_faces_find_the_others():
    model = hmax.train(sets.faces("train"))
    (scores,) = evaluate_detector(model, sets.faces("evaluate").samples).values()
    # Another CPU rounds differently, and so trains another model.
    assert scores.found >= 24
    assert scores.false_boxes <= 1


def test_thirty_photos_find_cars():
    model = hmax.train(sets.first_photos_with(sets.streetscenes("train"), "car", 30))
    assert evaluate_detector(model, sets.streetscenes("evaluate").samples)["car"].ap50.value >= 0.5
