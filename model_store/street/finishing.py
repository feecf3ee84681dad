"""Confidences and thresholds from the photos that tuning held out."""

import math
from collections.abc import Sequence

import numpy as np

from hmax.evaluation.matching import match
from hmax.evaluation.predictions import predict
from hmax.models.cascade.detector import CascadeDetector
from hmax.training.data.calibration import best_threshold, calibrate
from model_store.street.photos import LABELS, Photo

# At most, for each held-out photo that has none of the labels. Much passes for a person.
_FALSE_BOXES = {"car": 0.022, "person": 0.035, "bicycle": 0.006}


def calibrated(model: CascadeDetector, held_out: Sequence[Photo]) -> CascadeDetector:
    """Each threshold is that of the best F1, or higher if empty photos would get boxes."""
    samples = [photo.for_scoring().sample for photo in held_out]
    predictions = predict(model, samples)
    matches = {label: match(samples, predictions, label) for label in LABELS}
    shared = calibrate(list(matches.values()))
    curves = {label: calibrate([own], shared) for label, own in matches.items()}
    empty = [found for one, found in zip(samples, predictions, strict=True) if not one.labels]

    def threshold(label: str) -> float:
        scores = np.concatenate([found[label].scores for found in empty])
        floor = np.sort(curves[label].confidences(scores))[
            -1 - int(_FALSE_BOXES[label] * len(empty))
        ]
        return max(best_threshold(matches[label], curves[label]), math.ceil(100 * floor) / 100)

    thresholds = {label: threshold(label) for label in LABELS}
    card = model.card.model_copy(update={"thresholds": thresholds})
    return CascadeDetector(card, list(curves.values()), model.proposer, model.parts)
