"""What the reader of a format returns: annotations as written, not yet held against the images."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from hmax.datasets.samples import Skipped

Corners = tuple[float, float, float, float]

NO_SPLIT = ""


@dataclass(frozen=True)
class Annotation:
    """One box: x_min, y_min, x_max, y_max, with the image's top left corner at 0, 0.

    Attributes:
        where: How to find it in its file, for messages.
    """

    label: str
    corners: Corners
    ignored: bool = False
    truncated: bool = False
    where: str = ""


@dataclass
class Entry:
    """One image.

    Attributes:
        relative: Corners are shares of the image's width and height, not pixels.
        stated_size: The image's width and height according to the annotation.
        margin: For a crop, the pixels across and down between its edge and its object.
    """

    image: Path
    annotations: list[Annotation] = field(default_factory=list)
    relative: bool = False
    is_crop: bool = False
    stated_size: tuple[float, float] | None = None
    margin: tuple[float, float] | None = None


@dataclass
class Listing:
    """One split of one data set.

    Attributes:
        declared: Labels that the data set says it annotates, whether or not they occur.
    """

    entries: list[Entry] = field(default_factory=list)
    declared: set[str] = field(default_factory=set)
    skipped: list[Skipped] = field(default_factory=list)

    def skip(self, file: Path | str, reason: str) -> None:
        self.skipped.append(Skipped(str(file), reason))


# A reader for each split by name, or one under NO_SPLIT. Empty if the path is another format.
Splits = dict[str, Callable[[], Listing]]
