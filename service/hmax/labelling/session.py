"""One run of `hmax label`: what the page can ask for, and what follows from each change."""

import threading
import time
import uuid
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from hmax.datasets import Dataset
from hmax.errors import HmaxError, OptionError
from hmax.labelling.finishing import Finished, Finisher
from hmax.labelling.photos import Photo, Photos
from hmax.labelling.project import Action, Project, State
from hmax.labelling.scout import Doubt, Scout
from hmax.labelling.sheets import Mark, Sheet, all_within
from hmax.labelling.suggester import Offer, Suggester
from hmax.labelling.trainer import Trainer
from hmax.labelling.trials import Quality, quality
from hmax.labelling.worker import Habits, Step
from hmax.models.base import Model
from hmax.models.store import SHIPPED_FOLDER, load_file
from hmax.records import Record

_OFFERS_KEPT = 16
_SECONDS_FOR_THE_PAGE = 1  # to load, before imports hold the GIL


class Label(Record):
    id: int
    name: str
    boxes: int


class Status(Record):
    """
    Attributes:
        token: It changes whenever anything else here does.
        states: By id, of the photos that are not new. The confirmed ones come first, in order.
        lesson, learned: As `Trainer` counts them.
    """

    token: str
    run: str
    name: str
    labels: list[Label]
    states: dict[str, str]
    lesson: int
    learned: int
    can_suggest: bool
    trouble: str
    quality: Quality
    doubts: list[Doubt]
    step: Step | None
    finished: Finished | None


class PhotoView(Record):
    """`marks` is None until there is a saved edit, and `stamp` changes with the photo's file."""

    id: str
    name: str
    width: int
    height: int
    stamp: str
    state: State
    revision: str
    marks: tuple[Mark, ...] | None
    unchecked: frozenset[int]


class Session:
    def __init__(
        self,
        project: Project,
        photos: Photos,
        finisher: Finisher,
        start: Model | None = None,
        habits: Habits = Habits(),  # noqa: B008
    ) -> None:
        self.project, self.photos, self.finisher = project, photos, finisher
        self.scout, self._suggester = Scout(project, photos), Suggester(project, start)
        self.trainer = Trainer(habits, self.scout.wake)
        self.scout.start(self.trainer)
        self._run, self._lock = uuid.uuid4().hex[:8], threading.Lock()
        self._taught: object = None
        self._offers: dict[str, Offer] = {}
        self._judge = ThreadPoolExecutor(1)
        self._judge.submit(self._warm_up)
        self.teach()

    def close(self) -> None:
        self.trainer.close()
        self.scout.close()
        self._judge.shutdown()

    def token(self) -> str:
        trainer = self.trainer
        changes = self.project.changes, self.scout.changes, len(self.photos.unreadable)
        training = trainer.lesson, trainer.learned.lesson, trainer.trouble, trainer.step
        return f"{self._run}{hash((changes, training)):x}"

    def status(self) -> Status:
        token, project, trainer = self.token(), self.project, self.trainer
        step, labels, counts, notes = trainer.step, project.labels, project.counts(), project.notes
        touched = *project.confirmed.sheets, *notes.drafts, *sorted(notes.skipped)
        states: dict[str, str] = {name: project.state(name) for name in touched}
        states |= dict.fromkeys(self.photos.unreadable.copy(), "unreadable")
        return Status(
            token=token,
            run=self._run,
            name=notes.name,
            labels=[Label(id=one, name=name, boxes=counts[one]) for one, name in labels.items()],
            states={
                photo.id: state
                for name, state in states.items()
                if state != "new" and (photo := self.photos.by_name.get(name))
            },
            lesson=trainer.lesson,
            learned=trainer.learned.lesson,
            can_suggest=bool(trainer.learned.model or self._suggester.start),
            trouble=trainer.trouble,
            quality=quality(notes.trials, labels, counts),
            doubts=[doubt for doubt in self.scout.doubts() if doubt.label in labels],
            step=step,
            finished=self.finisher.finished,
        )

    def view(self, photo: Photo) -> PhotoView:
        _, width, height = self.photos.picture(photo)
        with self._lock:
            project = self.project
            sheet, confirmed = project.sheet(photo.name), project.confirmed.sheets.get(photo.name)
            return PhotoView(
                id=photo.id,
                name=photo.name,
                width=width,
                height=height,
                stamp=str(photo.stamp),
                state=project.state(photo.name),
                revision=project.revision(photo.name),
                marks=sheet.marks_at(width, height) if sheet else None,
                unchecked=confirmed.unchecked if confirmed else frozenset(),
            )

    def offer(self, photo: Photo) -> Offer:
        offer = self._suggester.offer(photo, model := self.trainer.learned.model)
        if model or offer.borrowed:
            with self._lock:
                recent = list(self._offers.items())[-_OFFERS_KEPT:]
                self._offers = dict(recent) | {photo.name: offer}
        return offer

    def save(
        self,
        photo: Photo,
        marks: Sequence[Mark],
        action: Action,
        revision: str,
        known: Collection[int],
    ) -> PhotoView:
        _, width, height = self.photos.picture(photo)
        sheet = Sheet(width=width, height=height, marks=all_within(marks, width, height))
        if len(sheet.marks) < len(marks):
            raise OptionError("A box is under 2 pixels wide or high, or lies outside the photo.")
        try:
            with self._lock:
                is_first = action == "confirm" and self.project.state(photo.name) in (
                    "new",
                    "draft",
                )
                self.project.save(photo.name, sheet, action, revision, known)
                if is_first:
                    offer = self._offers.get(photo.name)
                    self._judge.submit(self._try, photo, sheet, offer, self.trainer.learned.model)
        finally:
            self.teach()
        return self.view(photo)

    def teach(self) -> None:
        """Train, if the confirmed photos have anything new."""
        with self._lock:
            sheets = self.project.confirmed.sheets
            labels = {
                mark.label
                for sheet in sheets.values()
                for mark in sheet.marks
                if not (mark.ignored or mark.label in sheet.unchecked)
            }
            truth = {name: (one.marks, one.unchecked & labels) for name, one in sheets.items()}
            if (lesson := truth if labels else None) == self._taught:
                return
            self._taught, home = lesson, self.project.path.parent
            samples = tuple(sheet.sample(home / name, labels) for name, sheet in sheets.items())
            self.trainer.learn(
                Dataset(samples, tuple(map(str, sorted(labels)))) if labels else None
            )

    def _try(self, photo: Photo, sheet: Sheet, offer: Offer | None, model: Model | None) -> None:
        """Note how the suggestions fared, or would have if the user had waited for them."""
        with suppress(HmaxError):  # a full disk has been reported with the boxes
            if offer or model or self._suggester.start:
                offer = offer or self._suggester.offer(photo, model)
                self.project.add_trial(offer.trial(sheet.marks))

    def _warm_up(self) -> None:
        """`street` has the kernels of a quick model."""
        time.sleep(_SECONDS_FOR_THE_PAGE)
        load_file(SHIPPED_FOLDER / "street.safetensors").warm_up()
