"""All the scores of a detector on a data set."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hmax.datasets import Sample
from hmax.detections import ByLabel
from hmax.errors import DatasetError
from hmax.evaluation.matching import Matches, match, scorable_labels
from hmax.evaluation.predictions import predict
from hmax.evaluation.presence import PresenceScores, score_presence
from hmax.evaluation.statistics import Estimate, bootstrap
from hmax.models.base import Model
from hmax.results import PLAIN_THRESHOLD
from hmax.types import Floats, Indices, Mask

# Bins centred on 0.1, 0.2, ... so that "a confidence of 0.8" has one of its own.
_CONFIDENCE_EDGES = (0, *np.linspace(0.05, 0.95, 10).round(2).tolist(), 1)


@dataclass(frozen=True)
class ReliabilityBin:
    """The detections with a confidence from `low` to `high`, and how many were right."""

    low: float
    high: float
    mean_confidence: float
    detections: int
    right: int

    @property
    def precision(self) -> float:
        return self.right / self.detections


@dataclass(frozen=True, eq=False)
class DetectionScores:
    """One label's scores, on the images that annotate it.

    Attributes:
        precision_curve: The precision at each of `COCO_RECALLS`, at IoU 0.5.
        found, false_boxes: At a confidence of `threshold` and IoU 0.5.
    """

    label: str
    images: int
    objects: int
    ap50: Estimate
    ap: Estimate
    precision_curve: Floats
    threshold: float
    found: int
    false_boxes: int
    presence: PresenceScores
    reliability: tuple[ReliabilityBin, ...]
    matches: Matches

    @property
    def recall(self) -> float:
        return self.found / self.objects

    @property
    def precision(self) -> float | None:
        return (
            self.found / (self.found + self.false_boxes) if self.found + self.false_boxes else None
        )


def evaluate_detector(
    model: Model, samples: Sequence[Sample], min_confidence: float | None = None
) -> dict[str, DetectionScores]:
    """Run a model, and score each label that it shares with the data. There is at least one."""
    in_data = scorable_labels(samples)
    labels = [label for label in model.labels if label in in_data]
    if not labels:
        raise DatasetError(
            f"The model finds {', '.join(model.labels)} but the data has {', '.join(in_data)}: "
            "match them with --rename OLD=NEW."
        )
    predictions = predict(model, samples, labels=labels)
    return {
        label: score_label(samples, predictions, label, model.card.threshold(label, min_confidence))
        for label in labels
    }


def score_label(
    samples: Sequence[Sample],
    predictions: Sequence[ByLabel],
    label: str,
    threshold: float = PLAIN_THRESHOLD,
) -> DetectionScores:
    """Score one label. Images that do not annotate it are left out."""
    if label not in scorable_labels(samples):
        raise DatasetError(f"There is no {label!r} box to score against.")
    matches = match(samples, predictions, label)

    def ap50_and_ap(weights: Indices) -> tuple[float, float]:
        precisions = matches.precision_curves(weights).mean(axis=1)
        return precisions[0], float(precisions.mean())

    ap50_interval, ap_interval = bootstrap(ap50_and_ap, len(matches.samples)).T.tolist()
    curves, (found, is_right) = matches.precision_curves(), matches.counted()
    confident = is_right[found.confidences >= threshold]
    return DetectionScores(
        label=label,
        images=len(matches.samples),
        objects=len(matches.object_boxes),
        ap50=Estimate(float(curves[0].mean()), *ap50_interval),
        ap=Estimate(float(curves.mean()), *ap_interval),
        precision_curve=curves[0],
        threshold=threshold,
        found=int(confident.sum()),
        false_boxes=int((~confident).sum()),
        presence=score_presence(samples, predictions, label),
        reliability=_reliability(found.confidences, is_right),
        matches=matches,
    )


def _reliability(confidences: Floats, is_right: Mask) -> tuple[ReliabilityBin, ...]:
    """The bins that hold a detection."""
    bins = np.digitize(confidences, _CONFIDENCE_EDGES[1:-1])
    return tuple(
        ReliabilityBin(
            low, high, float(confidences[held].mean()), int(held.sum()), int(is_right[held].sum())
        )
        for index, (low, high) in enumerate(pairwise(_CONFIDENCE_EDGES))
        if (held := bins == index).any()
    )
