"""What each trainer has to reach on the public data: goals, which leave room for chance."""

from dataclasses import replace

import numpy as np
import pytest

import hmax
from benchmarks import caltech5, caltech101, fewshot, sets
from hmax.evaluation.classification import evaluate_classifier
from hmax.evaluation.detection import evaluate_detector
from hmax.evaluation.uiuc import evaluate_uiuc

pytestmark = pytest.mark.usefixtures("data")


def test_mutch_and_lowe_is_within_two_points_of_the_paper(data):
    model = hmax.train(data / "uiuc", preset="paper", mirror=False)
    assert evaluate_uiuc(model, data / "uiuc", "single-scale").found >= 196


def test_ebim_is_within_two_points_of_the_paper_on_leaves():
    runs = [caltech5.trained(caltech5.load(), "leaves", split) for split in range(3)]
    assert np.mean(runs) >= 0.981 - 0.02


def test_the_classifier_learns_twenty_caltech_classes():
    dataset = caltech101.load()
    classes, ranks = caltech101.shuffle(dataset, 0)
    train, test = (caltech101.part(dataset, (classes < 20) & (ranks // 15 == n)) for n in (0, 1))
    model = hmax.train(replace(train, labels=dataset.labels[:20]), kind="classifier")
    scores = evaluate_classifier(model, test.samples)
    assert scores.accuracy.value >= 0.85
    assert abs(scores.confidences.mean() - np.mean(scores.truth == scores.answers)) < 0.1


def test_the_cascade_is_above_the_paper_on_uiuc_at_any_scale(data):
    model = hmax.train(data / "uiuc")
    assert evaluate_uiuc(model, data / "uiuc", "single-scale").found >= 196
    assert evaluate_uiuc(model, data / "uiuc", "multi-scale").found >= 132


def test_eighteen_faces_find_the_others():
    model = hmax.train(sets.faces("train"))
    (scores,) = evaluate_detector(model, sets.faces("evaluate").samples).values()
    # Another CPU rounds differently, and so trains another model.
    assert scores.found >= 24
    assert scores.false_boxes <= 1


def test_thirty_photos_of_cars_find_the_others():
    model = hmax.train(sets.first_photos_with(sets.streetscenes("train"), "car", 30))
    assert evaluate_detector(model, sets.streetscenes("evaluate").samples)["car"].ap50.value >= 0.71


@pytest.mark.parametrize(("name", "least"), [("raccoon", 80), ("tables", 66), ("thermal", 46)])
def test_a_small_real_task_has_a_usable_default_answer(data, name, least):
    model = hmax.train(data / f"fewshot/{name}/train.json")
    scores = hmax.evaluate(model, data / f"fewshot/{name}/test.json").values()
    assert 100 * np.mean([own.ap50.value for own in scores]) >= least
    assert np.mean([fewshot.f1_share(own.matches, own.threshold) for own in scores]) >= 0.88
