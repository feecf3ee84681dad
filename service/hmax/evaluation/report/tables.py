"""Scores as tables, for the terminal and for the report."""

from collections.abc import Iterable

from hmax.evaluation.classification import ClassScores
from hmax.evaluation.detection import DetectionScores

LEGEND = (
    "Percentages, with 95% intervals from resampling the images. Precision and recall are at "
    "the confidence in the last column and IoU 0.5. Presence is the accuracy of the "
    "whole-image score at equal error."
)
PRESENCE_LEGEND = (
    "True positives are of the whole-image score. Top box is the share of the images with the "
    "label whose best box has IoU 0.5 with an object."
)
CLASS_LEGEND = "Percentages, with a 95% interval from resampling the images."

_CONFUSIONS = 10


def score_table(scores: Iterable[DetectionScores]) -> list[tuple[str, ...]]:
    """A header, then a row for each label."""
    header = (
        "label",
        "images",
        "objects",
        "AP50",
        "COCO AP",
        "precision",
        "recall",
        "presence",
        "confidence",
    )
    return [header, *map(_row, scores)]


def presence_table(scores: Iterable[DetectionScores]) -> list[tuple[str, ...]]:
    header = ("label", "true positives at equal error", "at 1% false positives", "top box")
    rows = [
        (row.label, *(str(value or "-") for value in values))
        for row in scores
        for values in [(row.presence.equal_error, row.presence.at_few_false, row.presence.top_box)]
    ]
    return [header, *rows]


def class_table(scores: ClassScores) -> list[tuple[str, ...]]:
    right, images = int(scores.matrix.trace()), len(scores.truth)
    return [
        ("classes", "images", "mean per-class accuracy", "accuracy", "mean confidence"),
        (
            str(len(set(scores.truth.tolist()))),
            str(images),
            str(scores.accuracy),
            _share(right, images),
            f"{100 * scores.confidences.mean():.1f}",
        ),
    ]


def confusion_table(scores: ClassScores) -> list[tuple[str, ...]]:
    rows = [
        (confusion.truth, confusion.answer, str(confusion.images), f"{100 * confusion.share:.1f}")
        for confusion in scores.confusions(_CONFUSIONS)
    ]
    return [("class", "taken for", "images", "share of the class"), *rows]


def _row(scores: DetectionScores) -> tuple[str, ...]:
    presence = scores.presence
    with_and_without = f"{presence.images_with} with, {presence.images_without} without"
    return (
        scores.label,
        str(scores.images),
        str(scores.objects),
        str(scores.ap50),
        str(scores.ap),
        _share(scores.found, scores.found + scores.false_boxes),
        _share(scores.found, scores.objects),
        f"{presence.equal_error}; {with_and_without}" if presence.equal_error else "-",
        f"{scores.threshold:g}",
    )


def _share(part: int, whole: int) -> str:
    return f"{100 * part / whole:.1f} ({part}/{whole})" if whole else "-"
