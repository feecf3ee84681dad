"""Files and values as the readers of all formats need them."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from hmax.datasets.listing import Corners
from hmax.errors import DatasetError
from hmax.images.files import find_files

UNLABELLED = "object"
UNREADABLE: Corners = (math.nan,) * 4


class UnreadableFileError(DatasetError):
    """An annotation file cannot be parsed. Where each image has its own, the rest go on."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path}: {reason}.")
        self.reason = reason


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn a failure to open or parse `path` into an error that names it."""
    try:
        yield
    except OSError as error:
        raise UnreadableFileError(path, f"cannot be read ({error.strerror})") from error
    except UnicodeError as error:
        raise UnreadableFileError(path, "not UTF-8 text; save it as UTF-8") from error
    except (ValueError, LookupError, ParseError) as error:
        raise UnreadableFileError(path, f"not valid {kind} ({error})") from error


def read_text(path: Path) -> str:
    with reading(path, "text"):
        return path.read_text(encoding="utf-8-sig")


def read_lines(path: Path) -> list[str]:
    """The lines that are not blank, without the space around them."""
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def read_xml(path: Path) -> Element:
    with reading(path, "XML"):
        return ElementTree.fromstring(path.read_bytes().strip(b" \t\r\n"))


def contains(path: Path, marker: bytes) -> bool:
    """Whether a file has this text in it: enough to tell formats apart without parsing."""
    with reading(path, "text"):
        return marker in path.read_bytes()


def files_in(path: Path, *suffixes: str) -> list[Path]:
    """The files at any depth in a folder that have one of the suffixes, or the file itself."""
    if path.is_file():
        return [path] if path.suffix.lower() in suffixes else []
    return find_files(path, suffixes)


def text_of(element: Element, child: str) -> str:
    return (element.findtext(child) or "").strip()


def to_number(value: object) -> float:
    """A number, with a decimal point or comma. NaN if it is none."""
    try:
        return float(str(value).replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def to_flag(value: object) -> bool:
    return str(value).strip().lower() in ("true", "yes", "y") or to_number(value) > 0


def to_label(value: object) -> str:
    return re.sub(r"\s+", " ", "" if value is None else str(value)).strip() or UNLABELLED


def to_size(width: object, height: object) -> tuple[float, float] | None:
    """An image's stated size. Tools that do not know it write 0 or nothing."""
    size = to_number(width), to_number(height)
    return size if all(0 < side < math.inf for side in size) else None


def from_corners(values: Iterable[object]) -> Corners:
    x_min, y_min, x_max, y_max = map(to_number, values)
    return x_min, y_min, x_max, y_max


def from_corner_and_size(values: Iterable[object]) -> Corners:
    x, y, width, height = map(to_number, values)
    return x, y, x + width, y + height


def from_centre_and_size(values: Iterable[object]) -> Corners:
    x, y, width, height = map(to_number, values)
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def from_polygon(values: Sequence[object]) -> Corners:
    """The box around the points x, y, x, y, ..."""
    numbers = [to_number(value) for value in values]
    if not numbers or len(numbers) % 2 or any(map(math.isnan, numbers)):
        return UNREADABLE
    return min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2])
