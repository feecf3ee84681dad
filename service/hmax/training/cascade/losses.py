"""The gradient of each head's loss by its outputs, for a batch of rows."""

import numpy as np

from hmax.models.cascade.dictionary.proposals import BOX_OUTPUTS, LARGEST_OUTPUT, OVERSHOOT, REACH
from hmax.types import Array, Floats

DELTA_UNITS = np.array([0.1, 0.1, 0.2, 0.2], np.float32)  # R-CNN's, for an output of 1

_DELTA_WEIGHT = 4
_SMOOTH_BELOW = 0.05  # a smaller error of a delta counts by its square


def cell_gradient(outputs: Array, scores: Floats, distances: Array, weights: Floats) -> Array:
    """The quality focal loss (Li et al., 2020), whose target is the IoU of a cell's box, and GIoU.

    The focal factor is held constant. The first rows are on objects, one for each of `distances`.
    """
    count, gradient = len(distances), np.zeros_like(outputs)
    reach = REACH * np.exp(outputs[:count, :BOX_OUTPUTS].clip(max=LARGEST_OUTPUT))
    overlaps, by_distances = generalised_iou(reach - OVERSHOOT, distances)
    gradient[:count, :BOX_OUTPUTS] = -by_distances * reach
    targets = scores.astype(np.float32)
    targets[:count] *= overlaps[:, None]
    gradient[:, BOX_OUTPUTS:] = _errors(outputs, targets) ** 3
    gradient *= weights[:, None]
    return gradient


def crop_gradient(outputs: Array, scores: Floats, deltas: Array) -> Array:
    """The logistic loss of each label, and the smooth L1 loss of the deltas."""
    slopes = ((outputs[:, :BOX_OUTPUTS] * DELTA_UNITS - deltas) / _SMOOTH_BELOW).clip(-1, 1)
    by_deltas = np.where(np.isnan(slopes), np.float32(0), slopes) * (_DELTA_WEIGHT * DELTA_UNITS)
    return np.asarray(np.hstack([by_deltas, _errors(outputs, scores)]) / len(outputs), np.float32)


def generalised_iou(distances: Array, targets: Array) -> tuple[Array, Array]:
    """The IoU of boxes, and the gradient of their GIoU (Rezatofighi et al., 2019).

    A box is the distances from one point to its left, top, right and bottom.
    """

    def sides(of: Array) -> Array:
        return (of[:, :2] + of[:, 2:]).clip(0)

    def area_and_slopes(of: Array) -> tuple[Array, Array]:
        both = sides(of)
        return both[:, :1] * both[:, 1:], both[:, [1, 0, 1, 0]]

    area, by_area = area_and_slopes(distances)
    shared, by_shared = area_and_slopes(np.minimum(distances, targets))
    hull, by_hull = area_and_slopes(np.maximum(distances, targets))
    is_short = distances < targets
    by_shared, by_hull = by_shared * is_short, by_hull * ~is_short
    union, by_union = area + area_and_slopes(targets)[0] - shared, by_area - by_shared
    slopes = (by_shared - shared / union * by_union) / union + (
        by_union - union / hull * by_hull
    ) / hull
    return np.asarray(shared / union, distances.dtype)[:, 0], np.asarray(slopes)


def _errors(outputs: Array, targets: Floats) -> Array:
    """Each label's chance less its target, and 0 where that is unknown."""
    errors = 0.5 + 0.5 * np.tanh(0.5 * outputs[:, BOX_OUTPUTS:]) - targets
    return np.where(np.isnan(errors), np.float32(0), errors)
