"""What the reader of a format returns: annotations as written, not yet held against the images."""

from dataclasses import dataclass, field
from pathlib import Path

from hmax.errors import DatasetError

Corners = tuple[float, float, float, float]

NO_SPLIT = ""


@dataclass(frozen=True)
class Annotation:
    """One box: x_min, y_min, x_max, y_max, with the image's top left corner at 0, 0.

    Attributes:
        relative: The corners are shares of the upright image's width and height, not pixels.
        where: How to find it in its file, for messages.
        fault: Why it is no box, if the reader knows.
    """

    label: str
    corners: Corners
    ignored: bool = False
    truncated: bool = False
    relative: bool = False
    where: str = ""
    fault: str = ""


@dataclass
class Entry:
    """One image.

    Attributes:
        stated_size: The image's width and height according to the annotation.
        is_upright: The tool applied EXIF, whichever way round it states the size.
        margin: For a crop, the pixels across and down between its edge and its object.
        unchecked: Labels of which it may show more objects than it has boxes.
    """

    image: Path
    annotations: list[Annotation] = field(default_factory=list)
    is_crop: bool = False
    stated_size: tuple[float, float] | None = None
    is_upright: bool = False
    margin: tuple[float, float] | None = None
    unchecked: frozenset[str] = frozenset()


@dataclass
class Listing:
    """One split of one data set.

    Attributes:
        declared: Labels that the data set says it annotates, whether or not they occur.
        skipped: A file, or a name that leads to none, and the reason.
        files: Besides the entries' images, those that were read or have been dealt with.
        notes: What the user should know of how it was understood.
        error: Why it cannot be read. That stops only a run that needs this split.
    """

    entries: list[Entry] = field(default_factory=list)
    declared: set[str] = field(default_factory=set)
    skipped: list[tuple[Path | str, str]] = field(default_factory=list)
    files: set[Path] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    error: DatasetError | None = None

    @property
    def labels(self) -> set[str]:
        return {box.label for entry in self.entries for box in entry.annotations} | self.declared

    def skip(self, file: Path | str, reason: str) -> None:
        self.skipped.append((file, reason))

    def skip_all(self, other: "Listing", reason: str) -> None:
        """Account for the files of `other`, without using its images."""
        self.skipped += other.skipped + [(entry.image, reason) for entry in other.entries]
        self.files |= other.files

    def extend(self, other: "Listing") -> None:
        self.entries += other.entries
        self.declared |= other.declared
        self.skipped += other.skipped
        self.files |= other.files


# Each split by name, or one under NO_SPLIT.
Splits = dict[str, Listing]
