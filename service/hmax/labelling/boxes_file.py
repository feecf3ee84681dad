"""The labels and the confirmed photos, as a COCO file."""

import json
import shlex
from collections import defaultdict
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import ValidationError

from hmax.datasets.listing import Corners
from hmax.datasets.parsing import UnreadableFileError, read_json
from hmax.errors import DatasetError, OptionError
from hmax.labelling.sheets import Mark, Sheet
from hmax.records import Record

_INFO = {"description": "hmax label", "version": "1"}


class Confirmed(NamedTuple):
    labels: Mapping[int, str]
    sheets: Mapping[str, Sheet]  # by the photo's path from the file


class _Category(Record):
    id: int
    name: str


class _Image(Record):
    id: int
    file_name: str
    width: int
    height: int
    not_exhaustive_category_ids: frozenset[int] = frozenset()


class _Annotation(Record):
    id: int
    image_id: int
    category_id: int
    bbox: Corners
    area: float = 0
    segmentation: tuple[()] = ()
    iscrowd: Literal[0, 1] = 0


class _Document(Record):
    info: dict[str, str]
    categories: list[_Category]
    images: list[_Image]
    annotations: list[_Annotation]


def encode(confirmed: Confirmed) -> bytes:
    """An ignored box is a crowd, and `not_exhaustive_category_ids` is as in LVIS."""
    images, annotations, numbers = [], [], count(1)
    for image_id, (name, sheet) in enumerate(confirmed.sheets.items(), 1):
        image = {"id": image_id, "file_name": name, "width": sheet.width, "height": sheet.height}
        unchecked = {"not_exhaustive_category_ids": sorted(sheet.unchecked)}
        images.append(image | unchecked if sheet.unchecked else image)
        for mark in sheet.marks:
            x_min, y_min, x_max, y_max = mark.box
            width, height = round(x_max - x_min, 2), round(y_max - y_min, 2)
            annotations.append(
                {
                    "id": next(numbers),
                    "image_id": image_id,
                    "category_id": mark.label,
                    "bbox": [x_min, y_min, width, height],
                    "area": round(width * height, 2),
                    "segmentation": [],
                    "iscrowd": int(mark.ignored),
                }
            )
    categories = [{"id": label, "name": name} for label, name in confirmed.labels.items()]
    parts = {"info": _INFO, "categories": categories, "images": images, "annotations": annotations}
    return json.dumps(parts).encode() + b"\n"


def read(path: Path) -> Confirmed:
    """Refuses a file that `encode` could not write back whole."""
    try:
        fields = read_json(path)
    except UnreadableFileError as error:
        raise _foreign(path, f"is {error.reason}") from None
    info = fields.get("info") if isinstance(fields, dict) else None
    if not isinstance(info, dict) or info.get("description") != _INFO["description"]:
        raise _foreign(path, "is another tool's file")
    if info.get("version") != _INFO["version"]:
        raise DatasetError(f"{path} is of the format {info.get('version')!r}, so upgrade hmax.")
    try:
        return _from_document(_Document.model_validate(fields, extra="forbid"))
    except (ValidationError, LookupError):
        raise _foreign(path, "has been changed by another tool") from None


def _from_document(document: _Document) -> Confirmed:
    labels, marks = {one.id: one.name for one in document.categories}, defaultdict(list)
    for one in document.annotations:
        x, y, width, height = one.bbox
        box = x, y, round(x + width, 2), round(y + height, 2)
        marks[one.image_id].append(Mark(label=one.category_id, box=box, ignored=bool(one.iscrowd)))
    sheets = {
        image.file_name: Sheet(
            width=image.width,
            height=image.height,
            marks=tuple(marks.pop(image.id, ())),
            unchecked=image.not_exhaustive_category_ids.intersection(labels),
        )
        for image in document.images
    }
    is_whole = (len(sheets), len(labels)) == (len(document.images), len(document.categories))
    if marks or not is_whole or {one.category_id for one in document.annotations} - set(labels):
        raise LookupError
    return Confirmed(labels, sheets)


def _foreign(path: Path, what: str) -> OptionError:
    return OptionError(
        f"{path} {what}, and stays as it is. Name a new file with --boxes. To start from the "
        f"boxes in this one, add --import-confirmed {shlex.quote(str(path))}, or "
        "--import-suggestions."
    )
