"""Searches photos in the background, for those with the most to teach and for slips."""

import random
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, zip_longest
from typing import Literal, Self

import numpy as np

from hmax import boxes as geometry
from hmax.datasets.listing import Corners
from hmax.errors import ImageError
from hmax.labelling.photos import Photo, Photos
from hmax.labelling.project import Project
from hmax.labelling.sheets import Mark, Sheet, boxes_of
from hmax.labelling.suggester import seen_by
from hmax.labelling.trainer import Trainer
from hmax.labelling.trials import RIGHT_IOU
from hmax.models.base import Model
from hmax.records import Record

_MOST_SEARCHES, _SEARCHES_BESIDE_A_FIT = 150, 3  # for each model
_BOXES_THAT_COUNT = 5
_LEAST_PHOTOS, _LEAST_DOUBT, _MOST_DOUBTS = 4, 0.3, 6


class Doubt(Record):
    """A confirmed box that the model does not see or takes for `other`, or a box that it misses."""

    kind: Literal["unseen", "mislabelled", "missing"]
    photo: str
    size: tuple[int, int]
    box: Corners
    label: int
    other: int | None = None
    strength: float

    @classmethod
    def all_of(cls, photo: Photo, sheet: Sheet, seen: Sequence[Mark]) -> Iterator[Self]:
        make = partial(cls, photo=photo.id, size=(sheet.width, sheet.height))
        overlaps = geometry.iou(boxes_of(sheet.marks), boxes_of(seen))
        for mark, row in zip(sheet.marks, overlaps, strict=True):
            best: dict[int, float] = {}  # by label, the likeliest first
            for index in np.flatnonzero(row >= RIGHT_IOU).tolist():
                best.setdefault(seen[index].label, seen[index].confidence or 0)
            own, about = best.pop(mark.label, 0), partial(make, box=mark.box, label=mark.label)
            other, rival = next(iter(best.items()), (None, 0))
            if not mark.ignored and rival > 0.5:
                yield about(kind="mislabelled", other=other, strength=rival - own + 0.1)
            elif not mark.ignored:
                yield about(kind="unseen", strength=0.5 - own)
        inside = geometry.ioa(boxes_of(seen), boxes_of(sheet.marks)).max(axis=1, initial=0)
        for mark, share in zip(seen, inside, strict=True):
            if share < 0.5 and mark.label not in sheet.unchecked:
                strength = (mark.confidence or 0) - 0.35
                yield make(kind="missing", box=mark.box, label=mark.label, strength=strength)


def worth(seen: Sequence[Mark]) -> float:
    """How unsure the model is of a photo. A crowd counts for no more than a few boxes."""
    chances = np.array([mark.confidence for mark in seen], float)
    return float(np.sort(chances * (1 - chances))[-_BOXES_THAT_COUNT:].sum())


class Scout:
    def __init__(self, project: Project, photos: Photos) -> None:
        self.changes, self._project, self._photos = 0, project, photos
        self._worths: dict[str, float] = {}
        self._doubts: dict[str, tuple[Sheet, list[Doubt]]] = {}  # the stalest first
        self._shuffled = random.Random(0).sample(list(photos.by_name), len(photos.by_name))
        self._woken, self._is_closed = threading.Event(), False

    def start(self, trainer: Trainer) -> None:
        self._thread = threading.Thread(target=self._run, args=[trainer], daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def close(self) -> None:
        self._is_closed = True
        self.wake()
        self._thread.join()

    def next_photo(self, after: Photo | None, in_order: bool) -> Photo | None:
        """Of those that are not done, or else of those that need another look."""
        names = list(self._photos.by_name)
        start = names.index(after.name) + 1 if after else 0
        turn = names[start:] + names[: max(start - 1, 0)]
        if after and not in_order:  # photos that are not yet searched come in a random order
            worths = self._worths
            others = (name for name in self._shuffled if name != after.name)
            turn = sorted(others, key=lambda name: -worths.get(name, 0))
        again = (name for name in turn if self._state(name) == "again")
        name = next(chain(filter(self._is_open, turn), again), None)
        return self._photos.by_name[name] if name else None

    def doubts(self) -> list[Doubt]:
        """The strongest, of the photos that are as they were when they were searched."""
        project = self._project
        if len(project.confirmed.sheets) < _LEAST_PHOTOS:
            return []
        current = (
            doubt
            for name, (sheet, doubts) in self._doubts.copy().items()
            if project.confirmed.sheets.get(name) == sheet and name not in project.notes.reviewed
            for doubt in doubts
        )
        return sorted(current, key=lambda doubt: -doubt.strength)[:_MOST_DOUBTS]

    def _state(self, name: str) -> str:
        return "" if name in self._photos.unreadable else self._project.state(name)

    def _is_open(self, name: str) -> bool:
        return self._state(name) in ("new", "draft")

    def _run(self, trainer: Trainer) -> None:
        while self._woken.wait() and not self._is_closed:
            self._woken.clear()
            model = trainer.learned.model
            for count, search in enumerate(self._searches(model) if model else ()):
                is_in_the_way = trainer.step or trainer.is_behind
                if self._woken.is_set() or (is_in_the_way and count >= _SEARCHES_BESIDE_A_FIT):
                    break
                with suppress(ImageError):  # the page says so if the photo comes up
                    search()

    def _searches(self, model: Model) -> Iterator[Callable[[], None]]:
        """In turn: a favourite, which the last photo may have made dull; a new one; an old one."""
        ranked = sorted(self._worths, key=lambda name: -self._worths[name])
        unseen = (name for name in self._shuffled if name not in self._worths)
        confirmed = [
            name for name in self._project.confirmed.sheets if name in self._photos.by_name
        ]
        ages = {name: age for age, name in enumerate(self._doubts)}
        turns = zip_longest(
            (partial(self._weigh, model, name) for name in ranked if self._is_open(name)),
            (partial(self._weigh, model, name) for name in unseen if self._is_open(name)),
            (
                partial(self._check, model, name)
                for name in sorted(confirmed, key=lambda name: ages.get(name, -1))
            ),
        )
        return islice(filter(None, chain.from_iterable(turns)), _MOST_SEARCHES)

    def _weigh(self, model: Model, name: str) -> None:
        self._worths.setdefault(name, 0)  # which stays if it cannot be read
        self._worths[name] = worth(seen_by(model, self._photos.by_name[name]))

    def _check(self, model: Model, name: str) -> None:
        photo, sheet = self._photos.by_name[name], self._project.confirmed.sheets.get(name)
        if sheet:
            labels = set(map(int, model.labels))
            every = Doubt.all_of(photo, sheet, seen_by(model, photo))
            doubts = [one for one in every if one.strength >= _LEAST_DOUBT and one.label in labels]
            _, before = self._doubts.pop(name, (None, []))
            self._doubts[name] = sheet, doubts
            self.changes += bool(doubts or before)
