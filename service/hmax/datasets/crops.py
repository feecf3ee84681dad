"""A folder per class, in which each image is cut to one object."""

import re
from functools import partial
from pathlib import Path

from hmax.datasets import parsing
from hmax.datasets.listing import NO_SPLIT, Annotation, Entry, Listing, Splits
from hmax.datasets.splits import split_word
from hmax.errors import DatasetError
from hmax.images import find_images

FORMAT = "folder per class"
BACKGROUND = "background"
MARGIN_FILE = "margin.txt"

# Folders of these names hold whole photos whose annotations were not recognised.
_NOT_CLASSES = {"images", "imgs", "img", "jpegimages", "photos", "annotations", "labels"}
_ANNOTATION_SUFFIXES = (".xml", ".json", ".txt")


def find_splits(path: Path) -> Splits:
    folders = _subfolders(path)
    is_split = [split_word(folder.name) and _subfolders(folder) for folder in folders]
    has_splits = folders and all(is_split)
    roots = {folder.name: folder for folder in folders} if has_splits else {NO_SPLIT: path}
    if not all(map(_holds_classes, roots.values())):
        return {}
    return {name: partial(_read, root, path) for name, root in roots.items()}


def parse_margin(text: str, origin: str) -> tuple[float, float]:
    """Pixels across and down, from `16` or `28,32`."""
    values = [parsing.to_number(value) for value in re.split(r"[\s,;x]+", text.strip())]
    if len(values) > 2 or not all(value >= 0 for value in values):
        raise DatasetError(
            f"{origin} must be a number of pixels, or two for across and down such as 28,32, "
            f"not {text.strip()!r}."
        )
    return values[0], values[-1]


def drop_background(listing: Listing) -> None:
    """Make the images of the class `background` negatives."""
    for entry in listing.entries:
        if entry.annotations[0].label.lower() == BACKGROUND:
            entry.annotations = []


def _subfolders(path: Path) -> list[Path]:
    """Those that hold images."""
    return sorted(
        folder
        for folder in path.glob("*/")
        if folder.is_dir() and not folder.name.startswith(".") and find_images(folder)
    )


def _classes(root: Path) -> list[Path]:
    """A folder that has only images in it is itself the one class."""
    return _subfolders(root) or ([root] if find_images(root) else [])


def _holds_classes(root: Path) -> bool:
    names = {folder.resolve().name.lower() for folder in _classes(root)}
    if not names or names & _NOT_CLASSES or all(map(split_word, names)):
        return False
    images = find_images(root)
    annotated = {file.stem for file in parsing.files_in(root, *_ANNOTATION_SUFFIXES)}
    return sum(image.stem in annotated for image in images) <= len(images) / 2


def _read(root: Path, top: Path) -> Listing:
    listing = Listing()
    for folder in _classes(root):
        label = parsing.to_label(folder.resolve().name if folder == root else folder.name)
        stated = [up / MARGIN_FILE for up in (folder, root, top) if (up / MARGIN_FILE).is_file()]
        margin = parse_margin(parsing.read_text(stated[0]), str(stated[0])) if stated else None
        listing.entries += [
            Entry(
                image, [Annotation(label, (0, 0, 1, 1))], relative=True, is_crop=True, margin=margin
            )
            for image in find_images(folder)
        ]
    return listing
