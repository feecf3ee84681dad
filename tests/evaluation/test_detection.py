from pathlib import Path

import numpy as np
import pytest
from faster_coco_eval import COCO, COCOeval_faster

from benchmarks.subsets import only_images_with
from hmax.datasets import Sample
from hmax.detections import Detections
from hmax.evaluation.detection import score_label
from hmax.evaluation.matching import match
from hmax.evaluation.statistics import accuracy_at_equal_error

A, B, ELSEWHERE = (0, 0, 40, 40), (100, 0, 140, 80), (200, 100, 240, 140)


def sample(*boxes, ignored=(), annotated=("car",)):
    return Sample(
        Path("photo.jpg"),
        300,
        200,
        np.array([*boxes, *ignored], np.float32).reshape(-1, 4),
        ("car",) * (len(boxes) + len(ignored)),
        np.array([False] * len(boxes) + [True] * len(ignored), bool),
        np.zeros(len(boxes) + len(ignored), bool),
        frozenset(annotated),
    )


def found(*pairs):
    boxes = np.array([box for box, _ in pairs], np.float32).reshape(-1, 4)
    scores = np.array([score for _, score in pairs])
    return {"car": Detections(boxes, scores, scores.max(initial=0), scores)}


@pytest.mark.parametrize(
    ("samples", "predictions", "ap50"),
    [
        ([sample(A, B)], [found((A, 0.9), (B, 0.8), (ELSEWHERE, 0.1))], 1),
        ([sample(A)], [found()], 0),
        ([sample(A)], [found((ELSEWHERE, 0.9), (A, 0.8))], 0.5),
        ([sample(A, B)], [found((A, 0.9), (A, 0.8), (B, 0.7))], (51 + 50 * 2 / 3) / 101),
        ([sample(A, ignored=[B])], [found((B, 0.9), (A, 0.8))], 1),
        ([sample(A), sample(annotated=())], [found((A, 0.1)), found((B, 0.9))], 1),
    ],
)
def test_ap50(samples, predictions, ap50):
    assert match(samples, predictions, "car").ap50 == pytest.approx(ap50)


def coco_curves(samples, predictions):
    """(overlaps, recalls) by faster-coco-eval, where ignored boxes are crowds."""

    def coco(key, groups):
        records = [
            {"image_id": image, "category_id": 1, "bbox": [x, y, w, h], "area": w * h, key: value}
            for image, (boxes, values) in enumerate(groups)
            for (x, y, right, bottom), value in zip(boxes.tolist(), values.tolist(), strict=True)
            for w, h in [(right - x, bottom - y)]
        ]
        images = [{"id": image} for image in range(len(samples))]
        numbered = [{"id": number, **record} for number, record in enumerate(records, 1)]
        return COCO({"images": images, "annotations": numbered, "categories": [{"id": 1}]})

    truth = coco("iscrowd", [(sample.boxes, sample.ignored * 1) for sample in samples])
    answers = coco("score", [(each["car"].boxes, each["car"].scores) for each in predictions])
    evaluation = COCOeval_faster(truth, answers, "bbox", print_function=lambda *_: None)
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation.eval["precision"][:, :, 0, 0, -1]


@pytest.mark.parametrize("seed", range(5))
def test_precision_curves_agree_with_the_coco_library(seed):
    random = np.random.default_rng(seed)
    samples, predictions = [], []
    for _ in range(12):
        corners = random.uniform(0, 80, (5, 2))
        boxes = np.hstack([corners, corners + random.uniform(30, 60, (5, 2))])
        guesses = np.repeat(boxes, 2, axis=0) + random.normal(0, 4, (10, 4))
        samples.append(sample(*boxes[: random.integers(4)], ignored=boxes[4:]))
        predictions.append(found(*zip(guesses, random.random(10), strict=True)))
    ours = match(samples, predictions, "car").precision_curves()
    np.testing.assert_allclose(ours, coco_curves(samples, predictions))


def test_counts_presence_and_reliability():
    samples = [sample(A, B), sample(), sample(ignored=[A]), sample(A)]
    predictions = [found((A, 0.82), (B, 0.3)), found((A, 0.78)), found((A, 0.99)), found((A, 0.9))]
    scores = score_label(samples, predictions, "car")
    assert (scores.objects, scores.found, scores.false_boxes) == (3, 2, 1)
    presence = scores.presence
    assert (presence.equal_error.value, presence.images_with, presence.images_without) == (1, 2, 1)
    assert scores.ap50.low < scores.ap50.value < scores.ap50.high
    bands = [(band.low, band.detections, band.right) for band in scores.reliability]
    assert bands == [(0.25, 1, 1), (0.75, 2, 1), (0.85, 1, 1)]


@pytest.mark.parametrize(
    ("scores", "accuracy"),
    [([4, 3, 2, 1], 1), ([1, 2, 3, 4], 0), ([4, 2, 3, 1], 0.5), ([1, 1, 1, 1], 0.5)],
)
def test_accuracy_at_equal_error(scores, accuracy):
    assert accuracy_at_equal_error(np.array(scores), np.arange(4) < 2) == accuracy


def test_subsets_narrow_what_is_scored():
    samples, predictions = [sample(B), sample()], [found((B, 0.5)), found((A, 0.9))]
    narrowed = only_images_with(samples, "car")
    assert match(samples, predictions, "car").ap50 == 0.5
    assert match(narrowed, predictions, "car").ap50 == 1
