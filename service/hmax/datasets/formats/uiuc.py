"""The UIUC car database (Agarwal, Awan and Roth, PAMI 2004)."""

import os
import re
from pathlib import Path

from hmax.datasets import parsing
from hmax.datasets.listing import Annotation, Entry, Listing, Splits
from hmax.datasets.source import Source
from hmax.errors import DatasetError

FORMAT = "UIUC"
LABEL = "car"
SINGLE_SCALE = "single-scale"
MULTI_SCALE = "multi-scale"

WINDOW_WIDTH = 100
WINDOW_HEIGHT = 40

TEST_FOLDERS = {SINGLE_SCALE: "TestImages", MULTI_SCALE: "TestImages_Scale"}
_TRUTH_FILES = {SINGLE_SCALE: "trueLocations.txt", MULTI_SCALE: "trueLocations_Scale.txt"}
_LOCATION = re.compile(r"\(\s*(-?\d+)\s*,\s*(-?\d+)\s*(?:,\s*(\d+)\s*)?\)")


def read(source: Source) -> Splits:
    """The training crops and both test sets, in the folder or in the download's `CarData`."""
    root = source.path / "CarData" if os.path.isdir(source.path / "CarData") else source.path  # noqa: PTH112
    splits: Splits = {}
    if any(root.glob("TrainImages/pos-*")):
        splits["train"] = _read_crops(root / "TrainImages")
    for name, truth in _TRUTH_FILES.items():
        if os.path.isfile(root / truth):  # noqa: PTH113 (Path.is_file raises in a closed folder)
            splits[name] = _read_scenes(root / TEST_FOLDERS[name], root / truth)
    return splits


def _read_crops(folder: Path) -> Listing:
    whole_crop = Annotation(LABEL, (0, 0, 1, 1), relative=True)
    entries = [
        Entry(image, list(annotations), is_crop=True)
        for pattern, annotations in (("pos-*", [whole_crop]), ("neg-*", []))
        for image in sorted(folder.glob(pattern))
    ]
    return Listing(entries)


def _read_scenes(folder: Path, truth: Path) -> Listing:
    """Lines are `n: (row,column) ...`, with a third value for the width if it varies."""
    listing = Listing(files={truth})
    for line in parsing.read_lines(truth):
        number, _, locations = line.partition(":")
        if not number.strip().isdecimal() or _LOCATION.sub("", locations).strip():
            message = f"{truth}: {line!r} is not of the form 'n: (row,column) ...'."
            return Listing(files={truth}, error=DatasetError(message))
        cars = [
            _window(int(row), int(column), int(width or WINDOW_WIDTH))
            for row, column, width in _LOCATION.findall(locations)
        ]
        listing.entries.append(Entry(folder / f"test-{int(number)}.pgm", cars))
    return listing


def _window(row: int, column: int, width: int) -> Annotation:
    height = width * WINDOW_HEIGHT / WINDOW_WIDTH
    return Annotation(LABEL, (column, row, column + width, row + height))
