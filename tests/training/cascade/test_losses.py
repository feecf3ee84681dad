import numpy as np

from hmax import boxes as geometry
from hmax.training.cascade.losses import cell_gradient, crop_gradient, generalised_iou

SIGNS = np.array([-1, -1, 1, 1])


def giou(distances, targets):
    a, b = distances * SIGNS, targets * SIGNS
    shared = geometry.intersections(a, b).diagonal()
    union = geometry.areas(a) + geometry.areas(b) - shared
    return shared / union - 1 + union / geometry.areas(np.maximum(distances, targets) * SIGNS)


def test_the_gradient_of_giou_is_its_slope():
    distances, targets = np.random.default_rng(0).uniform([-3, -3, 5, 5], 40, (2, 50, 4))
    overlaps, slopes = generalised_iou(distances, targets)
    np.testing.assert_allclose(
        overlaps, geometry.iou(distances * SIGNS, targets * SIGNS).diagonal()
    )
    measured = [
        (giou(distances + step, targets) - giou(distances, targets)) / 1e-6
        for step in 1e-6 * np.eye(4)
    ]
    np.testing.assert_allclose(slopes, np.transpose(measured), atol=1e-5)


def test_an_unknown_target_teaches_nothing():
    outputs, scores = np.ones((2, 6), np.float32), np.array([[0, np.nan], [np.nan, 0]])
    known = [[False] * 4 + [True, False], [False] * 5 + [True]]
    no_boxes = np.full((2, 4), np.nan, np.float32)
    assert (crop_gradient(outputs, scores, no_boxes) != 0).tolist() == known
    assert (cell_gradient(outputs, scores, no_boxes[:0], np.ones(2)) != 0).tolist() == known
