"""Accuracy floors of the papers' methods on the public data, a little under what was measured."""

from dataclasses import replace

import numpy as np
import pytest

import hmax
from benchmarks import caltech5, caltech101, ebim_photos
from hmax.evaluation.classification import evaluate_classifier
from hmax.evaluation.predictions import predict
from hmax.evaluation.presence import score_presence
from hmax.evaluation.uiuc import evaluate_uiuc

pytestmark = pytest.mark.usefixtures("data")


def test_the_paper_preset_finds_the_single_scale_cars(data):
    model = hmax.train(data / "uiuc", preset="paper", mirror=False)
    assert evaluate_uiuc(model, data / "uiuc", "single-scale").found >= 196


@pytest.mark.parametrize("name", ebim_photos.SETS)
def test_street_ebim_beats_the_best_fixed_box(name):
    load, labels = ebim_photos.SETS[name]
    samples = [sample for sample in load("evaluate").samples if sample.labels]
    predictions = predict(hmax.load("street-ebim"), samples, labels=labels)
    for label in labels:
        top_box = score_presence(samples, predictions, label).top_box.value
        assert top_box >= ebim_photos.best_fixed_box(samples, label) + 0.13


def test_ebim_tells_leaves_from_background():
    assert caltech5.trained(caltech5.load(), "leaves", 0) >= 0.96


def test_the_classifier_learns_twenty_caltech_classes():
    dataset = caltech101.load()
    classes, ranks = caltech101.shuffle(dataset, 0)
    train, test = (caltech101.part(dataset, (classes < 20) & (ranks // 15 == n)) for n in (0, 1))
    model = hmax.train(replace(train, labels=dataset.labels[:20]), kind="classifier")
    scores = evaluate_classifier(model, test.samples)
    assert scores.accuracy.value >= 0.7
    assert abs(scores.confidences.mean() - np.mean(scores.truth == scores.answers)) < 0.1
