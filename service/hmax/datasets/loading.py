"""Read the right split of each data set, and join them."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import or_
from pathlib import Path

from hmax.datasets import accounting
from hmax.datasets.checking import check_listing, one_sample_an_image
from hmax.datasets.formats import crops, uiuc
from hmax.datasets.listing import NO_SPLIT, Entry, Listing
from hmax.datasets.parsing import UNLABELLED
from hmax.datasets.recognising import recognise
from hmax.datasets.samples import Dataset, Sample, Skipped
from hmax.datasets.source import Source
from hmax.datasets.splits import Purpose, choose_split, keep_apart, split_word
from hmax.errors import DatasetError, OptionError
from hmax.results import split_labels

Paths = str | Path | Iterable[str | Path]


@dataclass
class _Part:
    """The split that is read from one source."""

    source: Source
    format: str
    split: str
    listing: Listing


def load_dataset(
    paths: Paths,
    *,
    purpose: Purpose,
    split: str | None = None,
    labels: str | Sequence[str] | None = None,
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
    negative_folders = _as_paths(negatives or ())
    if negative_folders and background_is_class:
        raise OptionError("A classifier takes no negatives: give them a class folder of their own.")
    parts = [_open(Source(path), purpose, split) for path in _as_paths(paths)]
    if not parts:
        raise DatasetError("No data set was given.")
    if split is not None and all(part.split == NO_SPLIT for part in parts):
        raise DatasetError(
            f"There is no split {split!r}: {parts[0].source.name} declares no splits."
        )
    crop_listings = [part.listing for part in parts if part.format == crops.FORMAT]
    if margin is not None:
        crops.set_margin(crop_listings, margin)
    if not background_is_class:
        for listing in crop_listings:
            crops.drop_background(listing)
    wanted = _relabel([part.listing for part in parts], rename or {}, labels)
    parts += [_open_negatives(folder, parts) for folder in negative_folders]

    samples: list[Sample] = []
    descriptions, whole_photos = [], list[Path]()
    for part in parts:
        usable = check_listing(part.listing, part.source.name)
        samples += [replace(sample, path=part.source.as_given(sample.path)) for sample in usable]
        descriptions.append(_describe(part, usable))
        if part.format == crops.FORMAT:
            whole_photos += map(part.source.as_given, crops.photo_folders(part.listing, usable))
    skipped = tuple(
        Skipped(str(part.source.as_given(file) if isinstance(file, Path) else file), reason)
        for part in parts
        for file, reason in dict.fromkeys(part.listing.skipped)
    )
    found = _count_boxes(samples)
    missing = [label for label in wanted if label not in found]
    if missing or not found:
        what = f"{missing[0]!r} box" if missing else "box"
        why = f" {len(skipped)} skipped, such as {skipped[0]}" if skipped else ""
        raise DatasetError(f"No usable {what} in {'; '.join(descriptions)}.{why}")
    return Dataset(
        samples=tuple(one_sample_an_image(samples, or_) if len(parts) > 1 else samples),
        labels=tuple(wanted or sorted(found)),
        skipped=skipped,
        descriptions=tuple(descriptions),
        notes=tuple(f"{part.source.name}: {note}" for part in parts for note in part.listing.notes),
        whole_photos=tuple(whole_photos),
    )


def _as_paths(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def _open(source: Source, purpose: Purpose, asked: str | None) -> _Part:
    """Its listing also accounts for everything in the source that it leaves out."""
    format_name, splits = recognise(source)
    chosen = choose_split(splits, purpose, asked, str(source.given))
    keep_apart(splits, str(source.given))
    listing = splits[chosen]
    if listing.error:
        raise listing.error
    others = {name: other for name, other in splits.items() if name != chosen}
    usual = {name for name in splits if split_word(name) or format_name == uiuc.FORMAT}
    placed = {entry.image for name in {chosen, *usual} for entry in splits[name].entries}
    for name, other in others.items():
        if other.error:
            listing.skip(f"the {name} split", str(other.error).rstrip("."))
        elif name not in usual:
            listing.skipped += other.skipped
            for image in (entry.image for entry in other.entries if entry.image not in placed):
                listing.skip(image, f"is in the split {name!r}, which only --split reads")
    if counts := [f"{name} ({len(others[name].entries)})" for name in others if name in usual]:
        listing.notes.append(f"the images of other splits are not read: {', '.join(counts)}")
    listing.skipped += accounting.unused(source, splits.values(), format_name).items()
    if neighbours := accounting.unlisted_neighbours(source, splits.values()):
        listing.notes.append(
            f"it does not name {len(neighbours)} of the images beside its own, such as "
            f"{source.as_given(neighbours[0])}, so those are not used"
        )
    _spread_ignored(listing)
    return _Part(source, format_name, chosen, listing)


def _spread_ignored(listing: Listing) -> None:
    """An ignored box with no label shields its area for every label."""
    boxes = [box for entry in listing.entries for box in entry.annotations]
    labels = {box.label for box in boxes if not box.ignored or box.label != UNLABELLED}
    every = sorted(labels | listing.declared)
    for entry in listing.entries:
        if shields := [box for box in entry.annotations if box.ignored and box.label == UNLABELLED]:
            entry.annotations = [box for box in entry.annotations if box not in shields]
            entry.annotations += [replace(box, label=label) for box in shields for label in every]


def _open_negatives(folder: Path, parts: list[_Part]) -> _Part:
    source = Source(folder) if os.path.isdir(folder) else None  # noqa: PTH112 (any name)
    if not (source and (images := source.contents(source.path).images)):
        raise DatasetError(f"There are no images in {folder}, which was given as negatives.")
    listing = Listing(declared=set().union(*(part.listing.labels for part in parts)))
    entries = (entry for part in parts for entry in part.listing.entries)
    boxed = {os.path.realpath(entry.image) for entry in entries if entry.annotations}
    for image in images:
        if os.path.realpath(image) in boxed:
            listing.skip(image, "is no negative, as it has boxes in the data set")
        else:
            listing.entries.append(Entry(image))
    listing.skipped += accounting.unused(source, [listing], "negatives").items()
    used = {(entry.image, accounting.NO_LABELS) for entry in listing.entries}
    for part in parts:  # the folder may lie inside a data set
        part.listing.skipped = [item for item in part.listing.skipped if item not in used]
    return _Part(source, "negatives", NO_SPLIT, listing)


def _relabel(
    listings: list[Listing], rename: Mapping[str, str], asked: str | Sequence[str] | None
) -> list[str]:
    """Rename labels, then drop those that were not asked for. Gives those that were."""
    present = set().union(*(listing.labels for listing in listings))
    _require_labels(rename, present)
    names = {label: rename.get(label, label) for label in present}
    wanted = []
    if asked is not None:
        wanted = split_labels([asked] if isinstance(asked, str) else asked, names.values())
        if not wanted:
            raise OptionError("labels is empty: name at least one, or leave it out.")
        _require_labels(wanted, set(names.values()))
        names = {old: new for old, new in names.items() if new in wanted}
    for listing in listings:
        listing.declared = {names[label] for label in listing.declared if label in names}
        for entry in listing.entries:
            entry.unchecked = frozenset(names[label] for label in entry.unchecked if label in names)
            entry.annotations = [
                replace(box, label=names[box.label])
                for box in entry.annotations
                if box.label in names
            ]
    return wanted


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


def _describe(part: _Part, samples: list[Sample]) -> str:
    split = "" if part.split == NO_SPLIT else f", split {part.split}"
    counts = ", ".join(f"{count} {label}" for label, count in sorted(_count_boxes(samples).items()))
    boxes = f"boxes: {counts}" if counts else "no boxes"
    labels = part.listing.labels
    if empty := sum(
        bool(sample.ignored.all()) and sample.annotated == labels for sample in samples
    ):
        boxes += f"; {empty} of the images only as negatives"
    return f"{part.source.name} ({part.format}{split}): {len(samples)} images, {boxes}"
