"""A detector's calibration, from its scores on images that it was not fitted to."""

from collections.abc import Sequence

import numpy as np

from hmax.evaluation.matching import Matches
from hmax.models.calibration import Calibration
from hmax.results import PLAIN_THRESHOLD
from hmax.training.solvers.platt import fit_platt
from hmax.types import Floats, Mask

# A search meets many more background peaks than objects; training crops are about even.
_BACKGROUND_ODDS = 50
_LOWEST_THRESHOLD = 0.1


def calibrate(matches: Sequence[Matches], like: Calibration | None = None) -> Calibration:
    """From a score to the chance that its box is right, as evaluation counts it.

    One curve serves all the `matches`. With few of them, it stays near `like`.
    """
    if not matches:
        return like or Calibration()
    scores, is_right = [], []
    for of_label in matches:
        found, outcomes = of_label.counted()
        # The thousands of hopeless boxes would decide the curve where it matters least.
        count = 2 * len(of_label.object_boxes) + 10
        scores.append(found.scores[:count])
        is_right.append(outcomes[:count])
    return fit_platt(np.concatenate(scores), np.concatenate(is_right), like)


def best_threshold(matches: Matches, calibration: Calibration) -> float:
    """The least confidence with the best F1.

    Each box counts as right by its confidence, which is less noisy than its own outcome.
    """
    confidences = calibration.confidences(matches.counted()[0].scores)
    counts = np.arange(1, len(confidences) + 1) + len(matches.object_boxes)
    best = 2 * float((np.cumsum(confidences) / counts).max(initial=0))
    # A box raises F1 if its chance of being right is above half of it (Lipton et al., 2014).
    return round(min(max(best / 2, _LOWEST_THRESHOLD), PLAIN_THRESHOLD), 2)


def calibrate_on_crops(scores: Floats, is_object: Mask) -> Calibration:
    """For a method whose search of the held-out images would take longer than its training."""
    fitted = fit_platt(scores, is_object)
    odds = _BACKGROUND_ODDS * is_object.sum() / (~is_object).sum() if len(scores) else 1
    return Calibration(slope=fitted.slope, offset=fitted.offset - np.log(max(odds, 1)))
