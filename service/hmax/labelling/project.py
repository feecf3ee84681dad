"""The user's work, and the rules for changing it. A change is on disk before it counts."""

import threading
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from hmax.datasets.parsing import read_json, to_label
from hmax.errors import ConflictError, DatasetError, OptionError, SaveError, writing
from hmax.files import locked, write_atomically
from hmax.labelling import boxes_file
from hmax.labelling.boxes_file import Confirmed
from hmax.labelling.sheets import Sheet
from hmax.labelling.trials import Trial
from hmax.records import Record

Action = Literal["edit", "confirm", "skip"]
State = Literal["new", "draft", "skipped", "confirmed", "again"]

MOST_LABELS, _LONGEST_LABEL = 200, 100


class Notes(Record):
    """All that is not truth. It is kept apart, in a hidden file.

    Attributes:
        drafts: Boxes that the user has not confirmed.
        reviewed: Photos that the user has confirmed twice, and that are doubted no more.
        former_names: Of labels, by which another model may still know them.
        saved_versions: Of the models that came from these boxes, and so may be replaced.
    """

    format: Literal[1] = 1
    name: str = ""
    drafts: dict[str, Sheet] = Field(default_factory=dict)
    skipped: frozenset[str] = frozenset()
    reviewed: frozenset[str] = frozenset()
    trials: tuple[Trial, ...] = ()
    former_names: dict[str, int] = Field(default_factory=dict)
    saved_versions: tuple[str, ...] = ()


class Project:
    """`confirmed` and `notes` are replaced whole, so any thread may read them."""

    def __init__(self, path: Path) -> None:
        self.path, self.changes = path, 0
        self._notes_path = path.with_name(f".{path.name}.notes")
        self._lock, self._stamp = threading.RLock(), _stamp_of(path)
        self.confirmed = boxes_file.read(path) if self._stamp else Confirmed({}, {})
        try:
            is_resumed = self._stamp and self._notes_path.exists()
            self.notes = Notes.model_validate(read_json(self._notes_path) if is_resumed else {})
        except (ValidationError, DatasetError):
            raise DatasetError(
                f"{self._notes_path} is damaged, or from a newer hmax. It holds no confirmed box: "
                "move it away to go on without the unconfirmed ones."
            ) from None

    @property
    def labels(self) -> Mapping[int, str]:
        return self.confirmed.labels

    def label_named(self, name: str) -> int | None:
        numbers = self.notes.former_names | {own: label for label, own in self.labels.items()}
        return label if (label := numbers.get(to_label(name))) in self.labels else None

    def counts(self) -> Counter[int]:
        """Of the confirmed boxes, by label."""
        marks = (mark for sheet in self.confirmed.sheets.values() for mark in sheet.marks)
        return Counter(mark.label for mark in marks if not mark.ignored)

    def sheet(self, photo: str) -> Sheet | None:
        """What the page shows."""
        return self.notes.drafts.get(photo) or self.confirmed.sheets.get(photo)

    def revision(self, photo: str) -> str:
        sheet = self.sheet(photo)
        return f"{photo in self.confirmed.sheets:d}{sheet.revision}" if sheet else ""

    def state(self, photo: str) -> State:
        if sheet := self.confirmed.sheets.get(photo):
            return "again" if sheet.unchecked or photo in self.notes.drafts else "confirmed"
        if photo in self.notes.skipped:
            return "skipped"
        draft = self.notes.drafts.get(photo)
        is_begun = draft and not (draft.marks and all(mark.suggested for mark in draft.marks))
        return "draft" if is_begun else "new"

    def save(
        self, photo: str, sheet: Sheet, action: Action, revision: str, known: Collection[int]
    ) -> None:
        """`revision` and the labels `known` are those that the user had before them."""
        with self._lock:
            if {mark.label for mark in sheet.marks} - set(self.labels):
                raise OptionError("A box has a label that has been removed; give it another.")
            accepted = tuple(mark.accepted() for mark in sheet.marks)
            current, state = self.sheet(photo), self.state(photo)
            is_repeated = current and current.marks in (sheet.marks, accepted)
            if revision != self.revision(photo) and not is_repeated:
                raise ConflictError("This photo has been changed in another tab.")
            sheets, drafts = dict(self.confirmed.sheets), dict(self.notes.drafts)
            if action == "confirm":
                unchecked = frozenset(self.labels).difference(known)
                sheets[photo] = sheet.model_copy(update={"marks": accepted, "unchecked": unchecked})
                drafts.pop(photo, None)
                self._write(sheets=sheets)
                reviewed = self.notes.reviewed | ({photo} if state == "confirmed" else set())
                self.note(drafts=drafts, skipped=self.notes.skipped - {photo}, reviewed=reviewed)
            elif action == "skip":
                if sheet.marks:
                    drafts[photo] = sheet
                else:
                    drafts.pop(photo, None)
                self.note(drafts=drafts, skipped=self.notes.skipped | {photo})
                if sheets.pop(photo, None):
                    self._write(sheets=sheets)
            elif state == "confirmed" and accepted == sheet.marks:
                self._write(sheets=sheets | {photo: sheet})
            else:
                self.note(drafts=drafts | {photo: sheet})

    def add_labels(self, names: Sequence[str]) -> list[int]:
        """The photos that are already confirmed give no negatives for them."""
        with self._lock:
            labels = dict(self.labels)
            last = max([*labels, *self.notes.former_names.values()], default=0)
            for label, name in enumerate(names, last + 1):
                labels[label] = _free_name(name, labels)
            if len(labels) > MOST_LABELS:
                raise OptionError(f"There can be {MOST_LABELS} labels at most.")
            added = [label for label in labels if label not in self.labels]
            self._relabel(labels, added)
            return added

    def rename_label(self, label: int, name: str) -> None:
        with self._lock:
            others = self._without(label)
            labels = {**self.labels, label: _free_name(name, others)}
            self.note(former_names=self.notes.former_names | {self.labels[label]: label})
            self._write(labels=labels)

    def remove_label(self, label: int) -> None:
        """Only one that no box has, other than suggestions."""
        with self._lock:
            labels, drafts = self._without(label), self.notes.drafts
            sheets = [*self.confirmed.sheets.values(), *drafts.values()]
            if any(m.label == label and not m.suggested for one in sheets for m in one.marks):
                raise OptionError(
                    f"{self.labels[label]!r} has boxes; delete or relabel them first."
                )
            if not labels:
                raise OptionError("One label has to stay; rename this one.")
            drafts = {
                photo: one.model_copy(
                    update={"marks": tuple(m for m in one.marks if m.label != label)}
                )
                for photo, one in drafts.items()
            }
            former = self.notes.former_names | {self.labels[label]: label}  # its number stays taken
            self.note(drafts=drafts, former_names=former)
            self._relabel(labels, [])

    def add_sheets(self, sheets: Mapping[str, Sheet], are_confirmed: bool) -> None:
        with self._lock:
            if are_confirmed:
                self._write(sheets={**self.confirmed.sheets, **sheets})
                self.note(drafts={k: v for k, v in self.notes.drafts.items() if k not in sheets})
            else:
                self.note(drafts={**self.notes.drafts, **sheets})

    def add_trial(self, trial: Trial) -> None:
        with self._lock:
            self.note(trials=trial.after(self.notes.trials))

    def note(self, **changes: Any) -> None:
        with self._lock:
            notes = self.notes.model_copy(update=changes)
            write_atomically(self._notes_path, notes.model_dump_json().encode(), SaveError)
            self.notes, self.changes = notes, self.changes + 1

    def _without(self, label: int) -> dict[int, str]:
        if label not in self.labels:
            raise OptionError("That label has been removed.")
        return {other: name for other, name in self.labels.items() if other != label}

    def _relabel(self, labels: Mapping[int, str], added: Sequence[int]) -> None:
        sheets = {
            photo: one.model_copy(update={"unchecked": one.unchecked.union(added) & set(labels)})
            for photo, one in self.confirmed.sheets.items()
        }
        self._write(labels=labels, sheets=sheets)

    def _write(self, **changes: Any) -> None:
        if _stamp_of(self.path) not in (self._stamp, None):
            raise SaveError(
                f"Another program has changed {self.path}. Start hmax label again to read it."
            )
        confirmed = self.confirmed._replace(**changes)
        write_atomically(self.path.resolve(), boxes_file.encode(confirmed), SaveError)
        self.confirmed, self._stamp, self.changes = (
            confirmed,
            _stamp_of(self.path),
            self.changes + 1,
        )


@contextmanager
def open_project(path: Path) -> Iterator[Project]:
    """For this process alone."""
    if path.suffix.lower() != ".json":
        raise OptionError(f"The boxes go in a COCO file, whose name ends in .json, not in {path}.")
    real = path.resolve()
    with ExitStack() as stack:
        with writing(path, SaveError):
            real.parent.mkdir(parents=True, exist_ok=True)
            refusal = f"Another hmax label is working on {path}; use its page, or stop it."
            stack.enter_context(locked(real.with_name(f".{real.name}.lock"), refusal))
        yield Project(path)


def _free_name(text: str, labels: Mapping[int, str]) -> str:
    """As training will read it."""
    name = to_label(text)
    if not text.strip() or len(name) > _LONGEST_LABEL or not name.isprintable():
        raise OptionError(f"A label has 1 to {_LONGEST_LABEL} printable characters.")
    if name in labels.values():
        raise OptionError(f"There is a label {name!r} already.")
    return name


def _stamp_of(path: Path) -> tuple[int, int] | None:
    return ((facts := path.stat()).st_mtime_ns, facts.st_size) if path.exists() else None
