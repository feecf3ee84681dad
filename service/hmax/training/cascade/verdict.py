"""From held-out detections to a model's calibration, its thresholds, and what to tell its user."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from hmax import boxes as geometry
from hmax.evaluation.matching import FALSE, Matches
from hmax.evaluation.statistics import estimate
from hmax.models.calibration import Calibration
from hmax.models.card import LabelValidation
from hmax.training.cascade.validation import Validation
from hmax.training.data.calibration import best_threshold, calibrate
from hmax.types import Mask

UNVALIDATED_THRESHOLD = 0.4

_Z = 1.96
_GOOD_AP50, _FEW_OBJECTS, _FEW_IMAGES, _TINY_SIZE = 90, 25, 10, 16


def judge(
    validation: Validation, labels: Sequence[str]
) -> tuple[list[Calibration], dict[str, Any]]:
    """Each label's calibration, and the fields of the card."""
    matches = validation.matches
    shared = calibrate(list(matches.values()))
    calibrations = {
        label: calibrate([matches[label]] if label in matches else [], shared) for label in labels
    }
    thresholds = {label: best_threshold(matches[label], calibrations[label]) for label in matches}
    # A label that could not be held out is taken to be like the others.
    usual = (
        round(float(np.median(list(thresholds.values()))), 2) if matches else UNVALIDATED_THRESHOLD
    )
    thresholds = {label: thresholds.get(label, usual) for label in labels}

    def passes(label: str, scores: Any) -> Mask:
        return calibrations[label].confidences(scores) >= thresholds[label]

    figures, advice = {}, {}
    for label, own in matches.items():
        outcomes = own.outcomes[0][is_shown := passes(label, own.found.scores)]
        is_missed = ~np.isin(np.arange(len(own.object_boxes)), outcomes)
        taken_for: Counter[str] = Counter()
        predictions = [
            found
            for sample, found in zip(validation.samples, validation.predictions, strict=True)
            if label in sample.annotated
        ]
        for image in np.unique(own.object_images[is_missed]):
            missed = own.object_boxes[is_missed & (own.object_images == image)]
            for other, found in predictions[image].items():
                overlaps = geometry.iou(missed, found.boxes[passes(other, found.scores)])
                taken_for[other] += int((overlaps >= 0.5).any(axis=1).sum()) * (other != label)
        figures[label] = LabelValidation(
            ap50=round(100 * own.ap50, 1),
            interval=_interval(own),
            objects=len(is_missed),
            found=int((~is_missed).sum()),
            false_boxes=int((outcomes == FALSE).sum()),
            taken_for=dict((+taken_for).most_common()),
        )
        advice[label] = _advice(label, figures[label], own, is_missed, is_shown)
    if unscored := [label for label in labels if label not in matches]:
        sentence = (
            f"Label more photos with {unscored[0]!r}: too few show it for any to be held out."
        )
    else:
        sentence = advice[min(figures, key=lambda label: figures[label].ap50)]
    accuracy = {f"held-out AP50 {label}": own.ap50 for label, own in figures.items()}
    fields = {
        "accuracy": accuracy,
        "thresholds": thresholds,
        "validation": figures,
        "advice": sentence,
    }
    return list(calibrations.values()), fields


def _interval(matches: Matches) -> tuple[float, float]:
    """The images' bootstrap interval, widened to Wilson's for so many objects.

    Resampling alone is blind to what a few images do not show: with no mistake, it says 100.
    """
    resampled = estimate(
        lambda weights: matches.precision_curves(weights, 1).mean(), len(matches.samples)
    )
    count = math.sqrt(len(matches.object_boxes) * len(np.unique(matches.object_images)))
    share, pull = resampled.value, _Z**2 / count
    middle = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    low, high = min(resampled.low, middle - half), max(resampled.high, middle + half)
    return float(math.floor(100 * max(low, 0))), float(math.ceil(100 * min(high, 1)))


def _advice(
    label: str, figures: LabelValidation, matches: Matches, is_missed: Mask, is_shown: Mask
) -> str:
    """For the weakest label: the likeliest cause of its mistakes."""
    images, missed = len(np.unique(matches.object_images)), int(is_missed.sum())
    false = np.flatnonzero(is_shown & (matches.outcomes[0] == FALSE))
    overlaps = geometry.iou(matches.found.boxes[false], matches.object_boxes)
    is_loose = ((overlaps > 0.15) & (matches.images[false, None] == matches.object_images)).any(
        axis=1
    )
    other, confused = next(iter(figures.taken_for.items()), ("", 0))
    sizes = geometry.sizes(matches.object_boxes)
    if confused >= max(0.4 * missed, 0.1 * figures.objects, 2):
        return (
            f"{label!r} is often taken for {other!r}: check those labels, and add photos that show "
            "the two side by side, or make them one label."
        )
    if figures.objects < _FEW_OBJECTS or images < _FEW_IMAGES:
        return f"More photos with {label!r} would help most, as only {images} could be tested."
    if figures.ap50 >= _GOOD_AP50:
        return "Few mistakes are left, so try it on photos from another day or place."
    if missed and np.median(sizes[is_missed]) < min(_TINY_SIZE, 0.8 * float(np.median(sizes))):
        return f"The {label!r} boxes that it misses are tiny: closer or larger photos would help."
    if is_loose.sum() >= max(0.5 * len(false), 0.4 * missed, 2):
        return (
            f"It often finds {label!r} but draws another box than yours: draw them all by one "
            "rule, tightly, and add more."
        )
    if len(false) > missed:
        return (
            f"It sees {label!r} where there is no box: label any that you left out, and add "
            "photos with none as negatives."
        )
    return f"It misses kinds of {label!r} that it has not seen: add photos that differ from these."
