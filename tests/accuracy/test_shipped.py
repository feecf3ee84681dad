"""The shipped files on the public data. They are fixed, so their figures hold within rounding."""

import pytest

import hmax
from benchmarks import ebim_photos, sets, street, uiuc
from hmax.evaluation.predictions import predict
from hmax.evaluation.presence import score_presence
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


def test_street_has_the_figures_of_its_card():
    model = hmax.load("street")
    figures = street.card_figures(model)
    assert len(figures) == 5
    assert figures == pytest.approx({name: model.card.accuracy[name] for name in figures}, abs=0.5)


def test_street_raises_few_false_boxes_where_there_is_nothing():
    model = hmax.load("street")
    for name, images in street.empty_images().items():
        false_boxes, count = street.false_boxes(model, images)
        assert false_boxes <= count / 10, name


@pytest.mark.parametrize("name", ebim_photos.SETS)
def test_street_ebim_beats_the_best_fixed_box(name):
    load, labels = ebim_photos.SETS[name]
    samples = [sample for sample in load("evaluate").samples if sample.labels]
    predictions = predict(hmax.load("street-ebim"), samples, labels=labels)
    for label in labels:
        top_box = score_presence(samples, predictions, label).top_box.value
        assert top_box >= ebim_photos.best_fixed_box(samples, label) + 0.13
