"""How suggestions fared on photos that their model had not seen, and what follows from that."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np

from hmax import boxes as geometry
from hmax.labelling.sheets import Mark, boxes_of
from hmax.records import Record

Fate = Literal["kept", "mended", "deleted", "drawn"]

RIGHT_IOU, _NEAR_IOU = 0.5, 0.25
_GAINS = {"kept": 1, "mended": 0, "deleted": -1}  # the edits that showing a suggestion saves
_USUAL_THRESHOLD, _PULL_TO_USUAL = 0.45, 12
_THRESHOLDS = np.linspace(0.15, 0.95, 33)
_REMEMBERED, _FADING, _OTHER_LABELS = 30, 0.93, 0.3
_RECENT, _PLOT_WINDOW, _MOST_PLOTTED = 10, 5, 200
_FEW_BOXES, _GOOD_ENOUGH = 5, 0.9


class Outcome(NamedTuple):
    fate: Fate
    suggestion: Mark | None
    truth: Mark | None

    @property
    def label(self) -> int:
        mark = self.truth or self.suggestion
        assert mark
        return mark.label


def compare(
    suggestions: Sequence[Mark], truths: Sequence[Mark], right_iou: float = RIGHT_IOU
) -> list[Outcome]:
    """What it takes to make the truths of the suggestions, which are best first."""
    objects = [mark for mark in truths if not mark.ignored]
    boxes, outcomes = boxes_of(suggestions), []
    overlaps = geometry.iou(boxes, boxes_of(objects))
    agree = np.equal.outer([one.label for one in suggestions], [one.label for one in objects])
    waiting, is_free = dict(enumerate(suggestions)), np.ones(len(objects), np.bool_)
    passes: dict[Fate, np.ndarray] = {
        "kept": overlaps * agree * (overlaps >= right_iou),
        "mended": overlaps * (overlaps >= np.where(agree, _NEAR_IOU, right_iou)),
    }
    for fate, fits in passes.items():
        for index in list(waiting):
            if (free := fits[index] * is_free).any():
                is_free[free.argmax()] = False
                outcomes.append(Outcome(fate, waiting.pop(index), objects[free.argmax()]))
    ignored = geometry.ioa(boxes, boxes_of([mark for mark in truths if mark.ignored]))
    is_wrong = ignored.max(axis=1, initial=0) < RIGHT_IOU
    outcomes += [Outcome("deleted", one, None) for index, one in waiting.items() if is_wrong[index]]
    return outcomes + [Outcome("drawn", None, objects[index]) for index in np.flatnonzero(is_free)]


class Trial(Record):
    """One photo, when it was first confirmed.

    Attributes:
        borrowed: The labels whose suggestions came from the model that the user started from.
        gains: For each box that might have been suggested, its label, confidence and gain.
    """

    fates: dict[int, dict[Fate, int]]
    borrowed: frozenset[int] = frozenset()
    gains: tuple[tuple[int, float, int], ...] = ()

    @classmethod
    def of(
        cls,
        shown: Sequence[Mark],
        candidates: Sequence[Mark],
        truths: Sequence[Mark],
        borrowed: frozenset[int],
    ) -> Self:
        fates: dict[int, Counter[Fate]] = defaultdict(Counter)
        for outcome in compare(shown, truths):
            fates[outcome.label][outcome.fate] += 1
        gains = [
            (mark.label, mark.confidence or 0, _GAINS[fate])
            for fate, mark, _ in compare(candidates, truths)
            if mark and mark.label not in borrowed and _GAINS[fate]
        ]
        return cls(fates=dict(fates), borrowed=borrowed, gains=tuple(gains))

    def after(self, earlier: Sequence[Self]) -> tuple[Self, ...]:
        """The series with this one. Gains that no threshold uses any more are dropped."""
        old, recent = earlier[:-_REMEMBERED], earlier[-_REMEMBERED:]
        bare = (one.model_copy(update={"gains": ()}) if one.gains else one for one in old)
        return *bare, *recent, self


def threshold(trials: Sequence[Trial], label: int) -> float:
    """The confidence from which suggestions would lately have saved the most edits."""
    rows = [
        (confidence, gain * _FADING**age * (1 if own == label else _OTHER_LABELS))
        for age, trial in enumerate(reversed(trials[-_REMEMBERED:]))
        for own, confidence, gain in trial.gains
    ]
    confidences, gains = np.reshape(rows, (-1, 2)).T
    shown = np.clip(0.5 + (confidences - _THRESHOLDS[:, None]) / 0.15, 0, 1)
    saved = shown @ gains - _PULL_TO_USUAL * (_THRESHOLDS - _USUAL_THRESHOLD) ** 2
    return float(_THRESHOLDS[saved.argmax()])


class Tally(Record):
    photos: int
    kept: int = 0
    mended: int = 0
    deleted: int = 0
    drawn: int = 0

    @classmethod
    def of(cls, trials: Sequence[Trial], labels: Collection[int]) -> Self:
        fates = (one.fates[label] for one in trials for label in one.fates if label in labels)
        totals = Counter[Fate]()
        for counts in fates:
            totals.update(counts)
        return cls.model_validate({"photos": len(trials), **totals})

    @property
    def f1(self) -> float:
        wrong = 2 * self.mended + self.deleted + self.drawn
        return 2 * self.kept / (2 * self.kept + wrong) if wrong else 1


class Quality(Record):
    """
    Attributes:
        score: The F1 of `recent`. `curve` has it over time, for a few photos at a time.
        neediest: The label that would gain most from more boxes, if any would.
    """

    recent: Tally
    score: float
    curve: list[float]
    neediest: int | None


def quality(trials: Sequence[Trial], labels: Iterable[int], counts: Mapping[int, int]) -> Quality:
    every, trials = set(labels), [trial for trial in trials if trial.fates]
    recent = Tally.of(trials[-_RECENT:], every)
    ends = range(len(trials), 0, -(1 + len(trials) // _MOST_PLOTTED))[::-1]
    curve = [Tally.of(trials[max(end - _PLOT_WINDOW, 0) : end], every).f1 for end in ends]

    def need(label: int) -> float:
        """One more box teaches less the more there are."""
        if counts[label] < _FEW_BOXES:
            return _FEW_BOXES - counts[label]
        f1 = Tally.of([one for one in trials if label in one.fates][-_RECENT:], {label}).f1
        return (f1 < _GOOD_ENOUGH) * (1 - f1) / math.sqrt(counts[label])

    neediest = max(filter(need, sorted(every)), key=need, default=None)
    return Quality(recent=recent, score=recent.f1, curve=curve, neediest=neediest)
