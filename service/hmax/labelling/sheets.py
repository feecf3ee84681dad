"""A photo's boxes, as the page and the files know them."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field

from hmax import boxes as geometry
from hmax.datasets import Sample
from hmax.datasets.checking import SMALLEST_SIDE
from hmax.datasets.listing import Corners
from hmax.records import Record
from hmax.types import Boxes

MOST_MARKS = 5000  # on one photo


class Mark(Record):
    """One box. Labels go by number, so that renaming one changes nothing else."""

    label: int
    box: Corners
    ignored: bool = False
    suggested: bool = False
    confidence: float | None = Field(default=None, ge=0, le=1, description="Of a suggestion.")

    def within(self, width: int, height: int) -> Self | None:
        """Cut to a photo, or None if too little is left to learn from."""
        box = np.clip(self.box, 0, [width, height] * 2).round(2)
        is_large = geometry.wh(box).min() >= SMALLEST_SIDE - 1e-9
        return self.model_copy(update={"box": tuple(box.tolist())}) if is_large else None

    def accepted(self) -> Self:
        return self.model_copy(update={"suggested": False, "confidence": None})


def boxes_of(marks: Sequence[Mark]) -> Boxes:
    return np.array([mark.box for mark in marks], np.float32).reshape(-1, 4)


def all_within(marks: Iterable[Mark], width: int, height: int) -> tuple[Mark, ...]:
    return tuple(filter(None, (mark.within(width, height) for mark in marks)))


class Sheet(Record):
    """The boxes of one photo, in its upright pixels."""

    width: int = Field(gt=0)
    height: int = Field(gt=0)
    marks: tuple[Mark, ...] = ()
    unchecked: frozenset[int] = Field(frozenset(), description="Labels that came after it.")

    @property
    def revision(self) -> str:
        return hashlib.sha256(repr(self.marks).encode()).hexdigest()[:12]

    def marks_at(self, width: int, height: int) -> tuple[Mark, ...]:
        """On the photo as it is now, which may have been resized."""
        if (width, height) == (self.width, self.height):
            return self.marks
        scale = np.array([width / self.width, height / self.height] * 2)
        moved = (mark.model_copy(update={"box": tuple(scale * mark.box)}) for mark in self.marks)
        return all_within(moved, width, height)

    def sample(self, path: Path, labels: Iterable[int]) -> Sample:
        """For training on these labels, which it names by their numbers."""
        return Sample(
            path=path,
            width=self.width,
            height=self.height,
            boxes=boxes_of(self.marks),
            labels=tuple(str(mark.label) for mark in self.marks),
            ignored=np.array([mark.ignored for mark in self.marks], np.bool_),
            truncated=np.zeros(len(self.marks), np.bool_),
            annotated=frozenset(str(label) for label in labels if label not in self.unchecked),
        )
