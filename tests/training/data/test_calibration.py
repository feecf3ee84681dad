import numpy as np
import pytest

from hmax.detections import Detections
from hmax.evaluation.matching import match
from hmax.training.data.calibration import best_threshold, calibrate
from tests import shapes

BOX = (10, 10, 60, 60)


def matches_of(second_box):
    """In each photo, the first of two objects scores 2 and another box 1."""
    samples = [shapes.sample("a.png", [BOX, (100, 100, 150, 150)])] * 20
    found = Detections(np.array([BOX, second_box], np.float32), np.array([2.0, 1.0]))
    return match(samples, [{"face": found}] * 20, "face")


def test_a_second_box_on_one_object_is_false():
    assert calibrate([matches_of(BOX)]).confidences([2, 1]) == pytest.approx([1, 0], abs=0.25)
    both = calibrate([matches_of((100, 100, 150, 150))])
    assert both.confidences([2, 1]) == pytest.approx([1, 1], abs=0.05)


def test_a_label_with_no_figures_is_calibrated_like_the_others():
    others = calibrate([matches_of(BOX)])
    assert calibrate([], others) == others


def test_the_threshold_has_nearly_the_best_f1_on_new_images():
    rng = np.random.default_rng(0)

    def matches(photos):
        """Half of the objects are found, and false boxes score nearly as high."""
        boxes = np.array([BOX, *[(200, 10, 250, 60)] * 3], np.float32)
        found = [Detections(boxes, rng.normal([0.3, -0.4, -0.4, -0.4], 0.4)) for _ in range(photos)]
        samples = [shapes.sample("a.png", [BOX, (100, 100, 150, 150)])] * photos
        return match(samples, [{"face": one} for one in found], "face")

    held_out, (found, is_right) = matches(60), matches(1000).counted()
    calibration = calibrate([held_out])
    f1 = np.cumsum(is_right) / (np.arange(1, len(found) + 1) + 2000)
    shown = calibration.confidences(found.scores) >= best_threshold(held_out, calibration)
    at_half = calibration.confidences(found.scores) >= 0.5
    assert f1[shown.sum() - 1] > max(0.98 * f1.max(), f1[at_half.sum() - 1])
