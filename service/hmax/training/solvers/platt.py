"""Platt scaling (1999), on scores that the model was not fitted to."""

import numpy as np
from numpy.typing import ArrayLike

from hmax.models.calibration import Calibration

_PRIOR_WEIGHT = np.array([0.02, 0.1])  # on the slope and on the offset
_LIKE_WEIGHT = np.array([0.5, 2])
_LEAST_SLOPE = 0.5


def fit_platt(
    scores: ArrayLike, is_right: ArrayLike, like: Calibration | None = None
) -> Calibration:
    """Logistic regression by Newton's method.

    A weak pull towards the default calibration decides where the data cannot: when the scores
    separate right from wrong perfectly, or all have one outcome. The pull towards `like` is firmer.
    """
    scores, targets = np.asarray(scores, np.float64), np.asarray(is_right, np.float64)
    inputs = np.column_stack([scores, np.ones_like(scores)])
    default, pull = like or Calibration(), _LIKE_WEIGHT if like else _PRIOR_WEIGHT
    prior = np.array([default.slope, default.offset])
    weights = np.zeros(2)
    for _ in range(50):
        predicted = np.exp(-np.logaddexp(0, -inputs @ weights))
        gradient = (predicted - targets) @ inputs + pull * (weights - prior)
        curvature = (inputs.T * predicted * (1 - predicted)) @ inputs + np.diag(pull)
        step = np.linalg.solve(curvature, gradient)
        weights -= step / max(1, np.abs(step).max() / 2)
    return Calibration(slope=max(weights[0], _LEAST_SLOPE), offset=weights[1])
