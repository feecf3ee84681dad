"""YOLO: one text file an image, with names in `data.yaml` or `classes.txt`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from os.path import normpath
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from hmax.datasets import parsing
from hmax.datasets.listing import NO_SPLIT, Annotation, Corners, Entry, Listing, Splits
from hmax.datasets.locating import ImageLocator
from hmax.datasets.splits import group_by_folder
from hmax.errors import DatasetError
from hmax.images import find_images

FORMAT = "YOLO"

_SPLITS = ("train", "val", "valid", "test")

# Coordinates are shares of the image. Boxes may overhang it, but not by this much.
_LARGEST_SHARE = 2


@dataclass
class _Layout:
    """Where a data set is, and what its class numbers mean."""

    root: Path
    names: dict[int, str]
    has_keypoints: bool = False
    label_files: dict[tuple[str, ...], Path] = field(init=False)

    def __post_init__(self) -> None:
        self.label_files = {
            _pairing_key(file): file for file in parsing.files_in(self.root, ".txt")
        }


def find_splits(path: Path) -> Splits:
    configs = [
        file
        for file in parsing.files_in(path, ".yaml", ".yml")
        if file == path or parsing.contains(file, b"names")
    ]
    if len(configs) > 1:
        raise DatasetError(f"{path} holds several YOLO files: give {configs[0]} or {configs[1]}.")
    if configs:
        return _splits_of_config(configs[0])
    name_files = [
        file
        for file in parsing.files_in(path, ".txt", ".names")
        if file.name.lower() == "classes.txt" or file.suffix.lower() == ".names"
    ]
    if name_files:
        root = path.parent if path.is_file() else path
        return _splits_of_folder(_Layout(_with_images(root), _read_names(name_files)))
    return _splits_of_folder(_Layout(path, {})) if any(path.glob("**/labels/**/*.txt")) else {}


def _with_images(folder: Path) -> Path:
    return folder.parent if folder.name.lower() == "labels" else folder


def _read_names(files: list[Path]) -> dict[int, str]:
    names = parsing.read_lines(files[0])
    for other in files[1:]:
        if parsing.read_lines(other) != names:
            raise DatasetError(f"{files[0]} and {other} name the classes differently.")
    return dict(enumerate(map(parsing.to_label, names)))


def _splits_of_folder(layout: _Layout) -> Splits:
    images = find_images(layout.root)
    if not any(_pairing_key(image) in layout.label_files for image in images):
        return {}
    groups = group_by_folder(images, layout.root)
    return {name: partial(_read_images, group, layout) for name, group in groups.items()}


def _splits_of_config(file: Path) -> Splits:
    try:
        # BaseLoader keeps every value a string, so that a class named `no` is not False.
        config = yaml.load(parsing.read_text(file), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise DatasetError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from error
    names = config.get("names") if isinstance(config, dict) else None
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if not isinstance(names, dict) or not all(number.isdecimal() for number in names):
        raise DatasetError(f"{file} needs 'names': a list of classes, or their names by number.")
    labels = {int(number): parsing.to_label(name) for number, name in names.items()}
    declared = [name for name in _SPLITS if config.get(name) not in (None, "", "null", "~")]
    if not declared:
        return _splits_of_folder(_Layout(file.parent, labels, "kpt_shape" in config))
    splits: Splits = {name: partial(_read_split, file, config, name, labels) for name in declared}
    # Training and validating on one folder is how these files say that there is no split.
    if len(declared) > 1 and len({str(config[name]) for name in declared}) == 1:
        return {NO_SPLIT: splits[declared[0]]}
    return splits


def _read_split(file: Path, config: dict[str, Any], name: str, labels: dict[int, str]) -> Listing:
    """A split is one or more folders of images, or text files that list them."""
    listing = Listing(declared=set(labels.values()))
    for written in config[name] if isinstance(config[name], list) else [config[name]]:
        places = _places(file.parent, str(config.get("path", "")), str(written))
        place = next((place for place in places if place.exists()), None)
        if place is None:
            raise DatasetError(f"{file}: {written}, the {name} split, was not found.")
        root = _root_of(place, file.parent)
        if place.is_dir():
            images = find_images(place)
        else:
            locator = ImageLocator(root)
            located = (locator.locate(line, place, listing) for line in parsing.read_lines(place))
            images = [image for image in located if image]
        part = _read_images(images, _Layout(root, labels, "kpt_shape" in config))
        listing.entries += part.entries
        listing.skipped += part.skipped
    return listing


def _places(folder: Path, base: str, written: str) -> Iterator[Path]:
    """The path as written, then ever shorter ends of it: it may be from another machine."""
    path = PureWindowsPath(base) / written
    yield Path(normpath(folder / path.as_posix()))
    for start in range(1, len(path.parts)):
        yield Path(normpath(folder.joinpath(*path.parts[start:])))


def _root_of(place: Path, fallback: Path) -> Path:
    """The folder that holds both the images at `place` and their labels."""
    images = next((up for up in (place, *place.parents) if up.name.lower() == "images"), None)
    if images and not fallback.is_relative_to(images):
        return images.parent
    return place if place.is_dir() else fallback


def _pairing_key(file: Path) -> tuple[str, ...]:
    """The same for `images/a/1.JPG`, `labels/a/1.txt` and `images/a/1.txt`."""
    parts = (part.casefold() for part in file.parent.parts)
    return (*(part for part in parts if part not in ("images", "labels")), file.stem.casefold())


def _read_images(images: list[Path], layout: _Layout) -> Listing:
    """By this format's convention, an image without a text file has no objects."""
    listing = Listing(declared=set(layout.names.values()))
    for image in images:
        file = layout.label_files.get(_pairing_key(image))
        try:
            boxes = _read_boxes(file, layout, listing) if file else []
        except parsing.UnreadableFileError as error:
            listing.skip(file or image, error.reason)
        else:
            listing.entries.append(Entry(image, boxes, relative=True))
    return listing


def _read_boxes(file: Path, layout: _Layout, listing: Listing) -> list[Annotation]:
    boxes = []
    for number, line in enumerate(parsing.read_text(file).splitlines(), 1):
        if not (fields := line.partition("#")[0].split()):
            continue
        index, *values = map(parsing.to_number, fields)
        if not index.is_integer():
            raise parsing.UnreadableFileError(file, f"line {number} is not 'class x y w h'")
        corners = _corners(values, layout.has_keypoints)
        if any(value > _LARGEST_SHARE for value in corners):
            reason = f"line {number} is in pixels, not in shares of the image from 0 to 1"
            raise parsing.UnreadableFileError(file, reason)
        if layout.names and index not in layout.names:
            listing.skip(file, f"line {number} has class {fields[0]}, which has no name")
            continue
        label = layout.names.get(int(index), str(int(index)))
        boxes.append(Annotation(label, corners, where=f"{file.name} line {number}"))
    return boxes


def _corners(values: list[float], has_keypoints: bool) -> Corners:
    """A box, maybe followed by a confidence or keypoints; or else a polygon."""
    if len(values) < 4:
        return parsing.UNREADABLE
    if len(values) <= 5 or has_keypoints:
        return parsing.from_centre_and_size(values[:4])
    return parsing.from_polygon(values)
