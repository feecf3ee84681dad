"""A data set as training and evaluation see it, whatever format it came from."""

import logging
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from hmax.types import Array, Boxes, Mask

logger = logging.getLogger("hmax")


@dataclass(frozen=True, eq=False)
class Sample:
    """One image and its boxes. The pixels stay on disk.

    Attributes:
        width, height: The size of the upright image.
        boxes: (n, 4) xyxy in upright pixels. They may overhang the image.
        labels: (n,) the label of each box.
        ignored: (n,) crowd, difficult and ignored boxes: neither positive nor negative.
        truncated: (n,) boxes that the format marks as only a part of the object.
        annotated: The labels for which everything outside the boxes is a negative.
        is_crop: The image is cut to one object, or to background if it has no box.
        source: The short name of its data set.
    """

    path: Path
    width: int
    height: int
    boxes: Array
    labels: tuple[str, ...]
    ignored: Mask
    truncated: Mask
    annotated: frozenset[str]
    is_crop: bool = False
    source: str = ""

    def has_label(self, label: str) -> Mask:
        """(n,) which boxes have this label, ignored ones included."""
        return np.array([name == label for name in self.labels], dtype=np.bool_)

    def objects(self, label: str) -> Boxes:
        """The label's boxes that are not ignored."""
        return self.boxes.compress(self.has_label(label) & ~self.ignored, axis=0)

    def ignored_boxes(self, label: str) -> Boxes:
        return self.boxes.compress(self.has_label(label) & self.ignored, axis=0)

    @property
    def object_labels(self) -> set[str]:
        """The labels that have a box that is not ignored."""
        return set(compress(self.labels, ~self.ignored))


@dataclass(frozen=True)
class Skipped:
    """A file, or a box in it, that could not be used."""

    file: str
    reason: str

    def __str__(self) -> str:
        return f"{self.file}: {self.reason}"


@dataclass(frozen=True)
class Dataset:
    """Samples from one or more sources.

    Attributes:
        labels: The labels that have at least one box that is not ignored.
        descriptions: One line a source, with its format, split and counts. They hold no
            path, so that they can go into a model card.
        notes: How the data was understood, where that may surprise.
        whole_photos: Folders that were read as crops, but seem to hold whole photos.
    """

    samples: tuple[Sample, ...]
    labels: tuple[str, ...]
    skipped: tuple[Skipped, ...] = ()
    descriptions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    whole_photos: tuple[Path, ...] = ()

    def log_problems(self) -> None:
        """Warn of the notes, and of what was skipped."""
        for note in self.notes:
            logger.warning("%s", note)
        for skipped in self.skipped:
            logger.warning("Skipped %s", skipped)
