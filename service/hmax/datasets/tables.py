"""CSV: a row a box, with columns recognised by their headers."""

import csv
import io
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hmax.datasets import parsing
from hmax.datasets.listing import NO_SPLIT, Annotation, Corners, Entry, Listing, Splits
from hmax.datasets.locating import ImageLocator
from hmax.datasets.splits import UNASSIGNED, one_split_a_file
from hmax.errors import DatasetError

FORMAT = "CSV"

# Headers in lower case without punctuation, the most telling first.
_HEADERS = {
    "image": "imagepath filepath filename imagefile imagename image file path img photo imageid",
    "label": "label labelname classname class categoryname category name classid categoryid",
    "x_min": "xmin x1 left x bboxx",
    "y_min": "ymin y1 top y bboxy",
    "x_max": "xmax x2 right",
    "y_max": "ymax y2 bottom",
    "x_centre": "xcenter xcentre centerx centrex cx xc",
    "y_centre": "ycenter ycentre centery centrey cy yc",
    "width": "bboxwidth boxwidth w width",
    "height": "bboxheight boxheight h height",
    "image_width": "imagewidth imgwidth",
    "image_height": "imageheight imgheight",
    "ignored": "ignore ignored difficult iscrowd isgroupof",
    "truncated": "truncated istruncated",
    "split": "split subset set",
}
_BOX_FORMS: dict[tuple[str, ...], Callable[[Iterable[object]], Corners]] = {
    ("x_min", "y_min", "x_max", "y_max"): parsing.from_corners,
    ("x_centre", "y_centre", "width", "height"): parsing.from_centre_and_size,
    ("x_min", "y_min", "width", "height"): parsing.from_corner_and_size,
}
_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 20
_NO_VALUE = ("", "na", "n/a", "nan", "null", "none", "-")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d?,\d{3}")

# A row's line number, and its cells by column.
_Row = tuple[int, dict[str, str]]


@dataclass(frozen=True)
class _Header:
    delimiter: str
    line: int
    cells: list[str]
    columns: dict[str, int]
    box_columns: tuple[str, ...]


def find_splits(path: Path) -> Splits:
    files = parsing.files_in(path, ".csv", ".tsv")
    if path.is_dir():
        files = [file for file in files if _is_table_of_boxes(file)]
    if len(files) != 1:
        return one_split_a_file(files, path, _read)
    header, rows = _read_rows(files[0])
    if "split" not in header.columns:
        return one_split_a_file(files, path, _read)
    groups = defaultdict(list)
    for line, row in rows:
        groups[row["split"].lower() or UNASSIGNED].append((line, row))
    return {name: partial(_list, files[0], header, group) for name, group in groups.items()} or {
        NO_SPLIT: Listing
    }


def _is_table_of_boxes(file: Path) -> bool:
    """Bad bytes are passed over here, so that reading the file can name them as the fault."""
    with parsing.reading(file, "CSV"):
        return _find_header(file.read_text(encoding="utf-8-sig", errors="ignore")) is not None


def _read(file: Path) -> Listing:
    return _list(file, *_read_rows(file))


def _find_header(text: str) -> _Header | None:
    for line, content in enumerate(text.split("\n", _MOST_TITLE_ROWS)[:_MOST_TITLE_ROWS], 1):
        for delimiter in _DELIMITERS:
            cells = [_simplify(cell) for cell in content.split(delimiter)]
            columns = {
                column: cells.index(header)
                for column, headers in _HEADERS.items()
                for header in reversed(headers.split())
                if header in cells
            }
            form = next((form for form in _BOX_FORMS if set(form) <= set(columns)), None)
            if form and "image" in columns:
                return _Header(delimiter, line, cells, columns, form)
    return None


def _simplify(header: str) -> str:
    """`X Min (px)` becomes `xmin`."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", header.lower())


def _read_rows(file: Path) -> tuple[_Header, list[_Row]]:
    text = parsing.read_text(file)
    header = _find_header(text)
    if header is None:
        raise DatasetError(
            f"{file} has no header row that names the columns, such as "
            "image,label,x_min,y_min,x_max,y_max or image,label,x,y,width,height."
        )
    for index in header.columns.values():
        if header.cells.count(header.cells[index]) > 1:
            raise DatasetError(f"{file} has two columns named {header.cells[index]!r}.")
    lines = io.StringIO(text).readlines()[header.line :]
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
    rows = []
    try:
        for untrimmed in reader:
            line = header.line + reader.line_num
            cells = [cell.strip() for cell in untrimmed]
            if not any(cells) or list(map(_simplify, cells)) == header.cells:
                continue
            if any(cells[len(header.cells) :]):
                raise DatasetError(
                    f"{file} line {line} has more values than the header has columns: "
                    f"put quotes around a value that has {header.delimiter!r} in it."
                )
            cells += [""] * len(header.cells)
            rows.append((line, {name: cells[index] for name, index in header.columns.items()}))
    except csv.Error as error:
        raise DatasetError(f"{file} is not valid CSV ({error}).") from error
    _refuse_unclear_commas(file, header, rows)
    return header, rows


def _refuse_unclear_commas(file: Path, header: _Header, rows: list[_Row]) -> None:
    """`1,234` is a fraction only if another value shows that the file has decimal commas."""
    commas = [
        (line, row[name]) for line, row in rows for name in header.box_columns if "," in row[name]
    ]
    if commas and all(_MAYBE_THOUSANDS.match(value) for _, value in commas):
        line, value = commas[0]
        raise DatasetError(
            f"{file} line {line}: the comma in {value} could mark thousands or decimals. "
            "Write numbers without a thousands separator."
        )


def _list(file: Path, header: _Header, rows: list[_Row]) -> Listing:
    listing = Listing()
    locator = ImageLocator(file.parent)
    entries: dict[str, Entry | None] = {}
    for line, row in rows:
        name = row["image"]
        if not name:
            listing.skip(file, f"line {line} names no image")
            continue
        if name not in entries:
            image = locator.locate(name, file, listing)
            entries[name] = Entry(image, stated_size=_stated_size(header, row)) if image else None
        values = [row[column] for column in header.box_columns]
        if (entry := entries[name]) and any(value.lower() not in _NO_VALUE for value in values):
            entry.annotations.append(
                Annotation(
                    parsing.to_label(row.get("label")),
                    _BOX_FORMS[header.box_columns](values),
                    ignored=parsing.to_flag(row.get("ignored")),
                    truncated=parsing.to_flag(row.get("truncated")),
                    where=f"{file.name} line {line}",
                )
            )
    listing.entries = [entry for entry in entries.values() if entry]
    values_seen = (v for entry in listing.entries for box in entry.annotations for v in box.corners)
    are_shares = all(value < 2 for value in values_seen if math.isfinite(value))
    for entry in listing.entries:
        entry.relative = are_shares
    return listing


def _stated_size(header: _Header, row: dict[str, str]) -> tuple[float, float] | None:
    size = parsing.to_size(row.get("image_width"), row.get("image_height"))
    if size or "width" in header.box_columns:
        return size
    # Beside four corners, `width` and `height` are the image's in some tools, the box's in others.
    size = parsing.to_size(row.get("width"), row.get("height"))
    x_min, y_min, x_max, y_max = parsing.from_corners(row[name] for name in header.box_columns)
    if size and math.dist(size, (abs(x_max - x_min), abs(y_max - y_min))) > 2:
        return size
    return None
