"""The boxes that the models see in a photo, and which of them to suggest."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hmax.labelling.photos import Photo
from hmax.labelling.project import Project
from hmax.labelling.sheets import Mark, all_within, boxes_of
from hmax.labelling.trials import Tally, Trial, threshold
from hmax.models.base import Model
from hmax.results import Result

_LEAST_CONFIDENCE, _MOST_CANDIDATES = 0.08, 1000
_SAME_OBJECT = 0.6  # the IoU from which only the likelier label is suggested
_BOXES_TO_TAKE_OVER, _GOOD_BORROWED = 40, 0.8


class Offer(NamedTuple):
    """
    Attributes:
        candidates: Best first. `shown` are those above their label's threshold.
        borrowed: The labels whose boxes come from the model that the user started from.
    """

    shown: Sequence[Mark]
    candidates: Sequence[Mark]
    borrowed: frozenset[int]

    def trial(self, truths: Sequence[Mark]) -> Trial:
        return Trial.of(self.shown, self.candidates, truths, self.borrowed)


class Suggester:
    def __init__(self, project: Project, start: Model | None) -> None:
        self._project, self.start = project, start

    def offer(self, photo: Photo, own: Model | None) -> Offer:
        project = self._project
        borrowed = self._borrowed(set(map(int, own.labels)) if own else set())
        marks = [mark for mark in seen_by(own, photo) if mark.label not in borrowed] if own else []
        limits = {
            label: threshold(project.notes.trials, label) for label in {m.label for m in marks}
        }
        if self.start and borrowed:
            numbers = {name: label for label, name in borrowed.items()}
            marks += _marks(_detect(self.start, photo, photo.stamp), numbers)
            limits |= {label: self.start.card.threshold(name) for label, name in borrowed.items()}
        marks = _distinct([mark for mark in marks if mark.label in project.labels])
        shown = [mark for mark in marks if (mark.confidence or 0) >= limits[mark.label]]
        return Offer(shown, marks, frozenset(borrowed))

    def _borrowed(self, known: set[int]) -> dict[int, str]:
        """The starting model keeps a label while it does well, and the new one has few boxes."""
        project, names = self._project, self.start.labels if self.start else ()
        counts = project.counts() if names else {}

        def is_better(label: int) -> bool:
            trials = [trial for trial in project.notes.trials if label in trial.borrowed]
            tally = Tally.of(trials, {label})
            return (
                counts[label] < _BOXES_TO_TAKE_OVER
                and tally.kept > 0
                and tally.f1 >= _GOOD_BORROWED
            )

        return {
            label: name
            for name in names
            if (label := project.label_named(name)) is not None
            and (label not in known or is_better(label))
        }


def seen_by(model: Model, photo: Photo) -> list[Mark]:
    """For a quick model, whose labels are numbers."""
    return _marks(_detect(model, photo, photo.stamp), {name: int(name) for name in model.labels})


@lru_cache(8)
def _detect(model: Model, photo: Photo, _stamp: int) -> Result:
    return model.detect(
        photo.path, min_confidence=_LEAST_CONFIDENCE, max_detections=_MOST_CANDIDATES
    )


def _marks(result: Result, numbers: dict[str, int]) -> list[Mark]:
    marks = (
        Mark(
            label=numbers[one.label],
            box=one.box.xyxy,
            suggested=True,
            confidence=round(one.confidence, 3),
        )
        for one in result.detections
        if one.label in numbers
    )
    return list(all_within(marks, result.width, result.height))


def _distinct(marks: Sequence[Mark]) -> list[Mark]:
    from hmax.models.nms import nms  # numba is slow to import, and the page should open first

    confidences = np.array([mark.confidence for mark in marks], np.float32)
    return (
        [marks[index] for index in nms(boxes_of(marks), confidences, iou=_SAME_OBJECT)]
        if marks
        else []
    )
