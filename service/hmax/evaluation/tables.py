"""A detector's scores as a table, for the terminal and for the report."""

from collections.abc import Iterable

from hmax.evaluation.detection import LabelScores
from hmax.results import DEFAULT_MIN_CONFIDENCE

LEGEND = (
    "Percentages, with 95% intervals from resampling the images. Precision and recall are at "
    f"confidence {DEFAULT_MIN_CONFIDENCE} and IoU 0.5. Presence is the accuracy of the "
    "whole-image score at equal error."
)


def score_table(scores: Iterable[LabelScores]) -> list[tuple[str, ...]]:
    """A header, then a row for each label."""
    header = ("label", "images", "objects", "AP50", "COCO AP", "precision", "recall", "presence")
    return [header, *map(_row, scores)]


def _row(scores: LabelScores) -> tuple[str, ...]:
    with_and_without = f"{scores.images_with} with, {scores.images_without} without"
    return (
        scores.label,
        str(scores.images),
        str(scores.objects),
        str(scores.ap50),
        str(scores.ap),
        _share(scores.found, scores.found + scores.false_boxes),
        _share(scores.found, scores.objects),
        f"{scores.presence}; {with_and_without}" if scores.presence else "-",
    )


def _share(part: int, whole: int) -> str:
    return f"{100 * part / whole:.1f} ({part}/{whole})" if whole else "-"
