"""Files and values as the readers of all formats need them."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from hmax.errors import DatasetError

UNLABELLED = "object"
EXPORT_ADVICE = "Export the labels as COCO JSON, Pascal VOC or YOLO, or as a CSV with a header row."


class UnreadableFileError(DatasetError):
    """An annotation file cannot be parsed. Where each image has its own, the rest go on."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path}: {reason}.")
        self.reason = reason


@contextmanager
def reading(path: Path, kind: str, failure: type[Exception] = ParseError) -> Iterator[None]:
    """Turn a failure to open or parse `path` into an error that names it."""
    try:
        yield
    except OSError as error:
        raise UnreadableFileError(path, f"cannot be read ({error.strerror})") from error
    except UnicodeError as error:
        raise UnreadableFileError(path, "not UTF-8 text; save it as UTF-8") from error
    except RecursionError:
        raise UnreadableFileError(path, f"not valid {kind} (it is nested too deeply)") from None
    except (ValueError, LookupError, failure) as error:
        reason = " ".join(str(error).split())
        raise UnreadableFileError(path, f"not valid {kind} ({reason})") from error


def read_text(path: Path) -> str:
    with reading(path, "text"):
        return path.read_text(encoding="utf-8-sig")


def read_lines(path: Path) -> list[str]:
    """The lines that are not blank, without the space around them."""
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def read_xml(path: Path) -> Element:
    with reading(path, "XML"):
        return ElementTree.fromstring(path.read_bytes().strip(b" \t\r\n"))


def read_json(path: Path) -> Any:
    with reading(path, "JSON"):
        return json.loads(path.read_bytes())


def records(parent: Mapping[str, Any], key: str, file: Path) -> list[dict[str, Any]]:
    """A JSON list of objects, which may be missing."""
    found = parent.get(key) or []
    if not isinstance(found, list) or not all(isinstance(item, dict) for item in found):
        raise UnreadableFileError(file, f"{key!r} is not a list of objects")
    return found


def text_of(element: Element, child: str) -> str:
    return (element.findtext(child) or "").strip()


def to_text(value: object) -> str:
    """Empty for None, and for a list or an object, which may be nested without end."""
    return str(value) if isinstance(value, str | int | float) else ""


def to_number(value: object) -> float:
    """A number, with a decimal point or comma. NaN if it is none."""
    try:
        return float(to_text(value).replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def to_flag(value: object) -> bool:
    return to_text(value).strip().lower() in ("true", "yes", "y") or to_number(value) > 0


def to_label(value: object) -> str:
    return re.sub(r"\s+", " ", to_text(value)).strip() or UNLABELLED


def to_size(width: object, height: object) -> tuple[float, float] | None:
    """An image's stated size. Tools that do not know it write 0 or nothing."""
    size = to_number(width), to_number(height)
    return size if all(0 < side < math.inf for side in size) else None
