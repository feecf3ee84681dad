"""The UIUC car database (Agarwal, Awan and Roth, PAMI 2004)."""

import re
from functools import partial
from pathlib import Path

from hmax.datasets.listing import Annotation, Entry, Listing, Splits
from hmax.errors import DatasetError

FORMAT = "UIUC"
LABEL = "car"
SINGLE_SCALE = "single-scale"
MULTI_SCALE = "multi-scale"

WINDOW_WIDTH = 100
WINDOW_HEIGHT = 40

_TEST_SETS = {
    SINGLE_SCALE: ("TestImages", "trueLocations.txt"),
    MULTI_SCALE: ("TestImages_Scale", "trueLocations_Scale.txt"),
}
_LOCATION = re.compile(r"\(\s*(-?\d+)\s*,\s*(-?\d+)\s*(?:,\s*(\d+)\s*)?\)")


def find_splits(path: Path) -> Splits:
    """The training crops and both test sets, in `path` or in the download's `CarData`."""
    root = path / "CarData" if (path / "CarData").is_dir() else path
    splits: Splits = {}
    if any((root / "TrainImages").glob("pos-*")):
        splits["train"] = partial(_read_crops, root / "TrainImages")
    for name, (images, truth) in _TEST_SETS.items():
        if (root / truth).is_file():
            splits[name] = partial(_read_scenes, root / images, root / truth)
    return splits


def _read_crops(folder: Path) -> Listing:
    whole_crop = Annotation(LABEL, (0, 0, 1, 1))
    entries = [
        Entry(image, list(annotations), relative=True, is_crop=True)
        for pattern, annotations in (("pos-*", [whole_crop]), ("neg-*", []))
        for image in sorted(folder.glob(pattern))
    ]
    return Listing(entries)


def _read_scenes(folder: Path, truth: Path) -> Listing:
    """Lines are `n: (row,column) ...`, with a third value for the width if it varies."""
    listing = Listing()
    for line in truth.read_text(encoding="utf-8-sig").splitlines():
        if not line.strip():
            continue
        number, _, locations = line.partition(":")
        if not number.strip().isdecimal() or _LOCATION.sub("", locations).strip():
            raise DatasetError(f"{truth}: {line!r} is not of the form 'n: (row,column) ...'.")
        cars = [
            _window(int(row), int(column), int(width or WINDOW_WIDTH))
            for row, column, width in _LOCATION.findall(locations)
        ]
        listing.entries.append(Entry(folder / f"test-{int(number)}.pgm", cars))
    return listing


def _window(row: int, column: int, width: int) -> Annotation:
    height = width * WINDOW_HEIGHT / WINDOW_WIDTH
    return Annotation(LABEL, (column, row, column + width, row + height))
