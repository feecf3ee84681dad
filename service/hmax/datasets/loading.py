"""Recognise data sets, read the right split of each, and join them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hmax.datasets import coco, crops, imglab, labelme, tables, uiuc, voc, yolo
from hmax.datasets.checking import check_listing
from hmax.datasets.listing import NO_SPLIT, Entry, Listing, Splits
from hmax.datasets.samples import Dataset, Sample
from hmax.datasets.splits import Purpose, choose_split
from hmax.errors import DatasetError
from hmax.images import find_images

Paths = str | Path | Iterable[str | Path]

# The first that recognises a path reads it, so the more particular formats come first.
_FORMATS = (uiuc, voc, labelme, imglab, coco, tables, yolo, crops)


@dataclass
class _Source:
    name: str
    format: str
    split: str
    listing: Listing

    @property
    def labels(self) -> set[str]:
        boxed = {box.label for entry in self.listing.entries for box in entry.annotations}
        return boxed | self.listing.declared


def load_dataset(
    paths: Paths,
    *,
    purpose: Purpose,
    split: str | None = None,
    labels: Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    negatives: Paths | None = None,
    margin: str | float | Sequence[float] | None = None,
    background_is_class: bool = False,
) -> Dataset:
    """Read one or more data sets. Each image is checked, and none is kept in memory.

    Args:
        paths: Annotation files or folders. The format of each is recognised.
        purpose: Picks the training split, or the validation or test one.
        split: The split to read instead.
        labels: Keep only these labels, as they are called after renaming.
        rename: New labels by old label.
        negatives: Folders of photos that have none of the objects.
        margin: Pixels between the edge of a crop and its object: one number, or across and down.
            A `margin.txt` beside the crops goes first.
        background_is_class: A folder named `background` is a class, as a classifier needs, and
            not the negatives.

    Raises:
        DatasetError: The meaning is unclear, or no usable box is left.
    """
    sources = [_open(path, purpose, split) for path in _as_paths(paths)]
    if not sources:
        raise DatasetError("No data set was given.")
    if split is not None and all(source.split == NO_SPLIT for source in sources):
        raise DatasetError(f"There is no split {split!r}: {sources[0].name} declares no splits.")
    crop_listings = [source.listing for source in sources if source.format == crops.FORMAT]
    if margin is not None:
        _set_margin(crop_listings, margin)
    if not background_is_class:
        for listing in crop_listings:
            crops.drop_background(listing)
    _relabel(sources, rename or {}, labels)
    every_label = set().union(*(source.labels for source in sources))
    sources += [_open_negatives(folder, every_label) for folder in _as_paths(negatives or ())]

    samples: list[Sample] = []
    descriptions = []
    for source in sources:
        usable = check_listing(source.listing, frozenset(source.labels), source.name)
        samples += usable
        descriptions.append(_describe(source, usable))
    skipped = tuple(item for source in sources for item in source.listing.skipped)
    found = _count_boxes(samples)
    missing = [label for label in labels or () if label not in found]
    if missing or not found:
        what = f"{missing[0]!r} box" if missing else "box"
        why = f" {len(skipped)} skipped, such as {skipped[0]}" if skipped else ""
        raise DatasetError(f"No usable {what} in {'; '.join(descriptions)}.{why}")
    kept = dict.fromkeys(labels) if labels else sorted(found)
    return Dataset(tuple(samples), tuple(kept), skipped, tuple(descriptions))


def recognise(path: Path) -> tuple[str, Splits]:
    """The name of the format at `path`, and a reader for each of its splits."""
    if not path.exists():
        raise DatasetError(f"{path} does not exist.")
    for module in _FORMATS:
        if splits := module.find_splits(path):
            return module.FORMAT, splits
    known = ", ".join(module.FORMAT for module in _FORMATS)
    raise DatasetError(f"{path} is not a data set in a known format ({known}).")


def _as_paths(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]


def _open(path: Path, purpose: Purpose, asked: str | None) -> _Source:
    format_name, splits = recognise(path)
    split = NO_SPLIT if NO_SPLIT in splits else choose_split(splits, purpose, asked, str(path))
    return _Source(path.resolve().name, format_name, split, splits[split]())


def _open_negatives(folder: Path, labels: set[str]) -> _Source:
    entries = [Entry(image) for image in find_images(folder)]
    if not entries:
        raise DatasetError(f"There are no images in {folder}, which was given as negatives.")
    return _Source(folder.resolve().name, "negatives", NO_SPLIT, Listing(entries, set(labels)))


def _set_margin(listings: list[Listing], margin: str | float | Sequence[float]) -> None:
    if not listings:
        raise DatasetError("A margin is for folders of crops, and none was given.")
    values = [margin] if isinstance(margin, str | int | float) else margin
    pixels = crops.parse_margin(",".join(map(str, values)), "The margin")
    for listing in listings:
        for entry in listing.entries:
            entry.margin = entry.margin or pixels


def _relabel(
    sources: list[_Source], rename: Mapping[str, str], wanted: Sequence[str] | None
) -> None:
    """Rename labels, then drop those that are not wanted."""
    present = set().union(*(source.labels for source in sources))
    _require_labels(rename, present)
    names = {label: rename.get(label, label) for label in present}
    if wanted:
        _require_labels(wanted, set(names.values()))
        names = {old: new for old, new in names.items() if new in wanted}
    for listing in (source.listing for source in sources):
        listing.declared = {names[label] for label in listing.declared if label in names}
        for entry in listing.entries:
            entry.annotations = [
                replace(box, label=names[box.label])
                for box in entry.annotations
                if box.label in names
            ]


def _require_labels(asked: Iterable[str], present: set[str]) -> None:
    for label in asked:
        if label not in present:
            listed = ", ".join(sorted(present)) or "none"
            raise DatasetError(f"The data has no label {label!r}; its labels are: {listed}.")


def _count_boxes(samples: Iterable[Sample]) -> Counter[str]:
    return Counter(
        label
        for sample in samples
        for label, ignored in zip(sample.labels, sample.ignored, strict=True)
        if not ignored
    )


def _describe(source: _Source, samples: list[Sample]) -> str:
    split = "" if source.split == NO_SPLIT else f", split {source.split}"
    counts = ", ".join(f"{count} {label}" for label, count in sorted(_count_boxes(samples).items()))
    boxes = f"boxes: {counts}" if counts else "no boxes"
    return f"{source.name} ({source.format}{split}): {len(samples)} images, {boxes}"
