"""COCO JSON: one file a split."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hmax.datasets import parsing, shapes
from hmax.datasets.listing import NO_SPLIT, Annotation, Corners, Listing, Splits
from hmax.datasets.locating import Locator, Reference
from hmax.datasets.source import Source
from hmax.datasets.splits import splits_of_files
from hmax.errors import DatasetError

FORMAT = "COCO"

# The public download's other tasks, which lie beside `instances_*.json`.
_KEYPOINTS = "person_keypoints_"
_OTHER_TASKS = ("captions_", "image_info_", "panoptic_", "stuff_")


def read(source: Source) -> Splits:
    files = source.files(".json", marker=b"" if source.is_file else rb'"images"\s*:\s*\[')
    if not source.is_file:
        files = [file for file in files if not file.name.startswith(_OTHER_TASKS)]
        files = [file for file in files if not file.name.startswith(_KEYPOINTS)] or files
    return splits_of_files(files, source.path, partial(_read_file, Locator(source)))


def _read_file(locator: Locator, file: Path) -> Splits:
    document = parsing.read_json(file)
    if not isinstance(document, dict) or "images" not in document:
        raise DatasetError(
            f"{file} is not a COCO file, nor labelme's or Label Studio's. {parsing.EXPORT_ADVICE}"
        )
    categories, images = (_by_id(document, key, file) for key in ("categories", "images"))
    labels = {key: parsing.to_label(category.get("name")) for key, category in categories.items()}
    listing = Listing(declared=set(labels.values()))
    subset = file.stem.removeprefix("instances_").removeprefix(_KEYPOINTS)  # CVAT's folder
    names = (parsing.to_text(image.get("file_name")) for image in images.values())
    references = [Reference(name, file, subset) for name in names]
    entries = dict(zip(images, locator.add_entries(listing, references), strict=True))
    # Label Studio states the size as stored, but its boxes are on the upright photo.
    info = document.get("info")
    is_label_studio = isinstance(info, dict) and info.get("contributor") == "Label Studio"
    for key, entry in entries.items():
        entry.stated_size = parsing.to_size(images[key].get("width"), images[key].get("height"))
        entry.is_upright = is_label_studio
        if isinstance(unchecked := images[key].get("not_exhaustive_category_ids"), list):  # LVIS's
            entry.unchecked = frozenset(labels[one] for one in map(_id, unchecked) if one in labels)

    for number, record in enumerate(parsing.records(document, "annotations", file), 1):
        where = f"annotation {parsing.to_text(record.get('id')) or number}"
        image_id, category_id = _id(record.get("image_id")), _id(record.get("category_id"))
        if image_id not in entries:
            listing.skip(file, f"{where} is for image {image_id}, which is not listed")
        elif labels and category_id not in labels:
            listing.skip(file, f"{where} has category {category_id}, which is not listed")
        else:
            label = labels.get(category_id) or parsing.to_label(record.get("category_id"))
            box, size = _annotation(record, label, where), entries[image_id].stated_size
            if is_label_studio and size and record.get("segmentation"):  # scaled by that size
                shares = shapes.scaled(box.corners, 1 / size[0], 1 / size[1])
                box = replace(box, corners=shares, relative=True)
            entries[image_id].annotations.append(box)
    return {NO_SPLIT: listing}


def _annotation(record: dict[str, Any], label: str, where: str) -> Annotation:
    return Annotation(
        label,
        _corners(record),
        ignored=any(parsing.to_flag(record.get(key)) for key in ("iscrowd", "ignore", "difficult")),
        truncated=parsing.to_flag(record.get("truncated")),
        where=where,
    )


def _corners(record: dict[str, Any]) -> Corners:
    bbox, outline, attributes = map(record.get, ("bbox", "segmentation", "attributes"))
    if not bbox:
        return shapes.from_points(outline)
    if not (isinstance(bbox, list) and len(bbox) == 4):
        return shapes.UNREADABLE
    # CVAT gives a rectangle as it was before it was turned.
    is_rectangle = isinstance(attributes, dict) and not outline
    degrees = record["attributes"].get("rotation") if is_rectangle else 0
    return shapes.rotated(shapes.from_corner_and_size(bbox), degrees)


def _by_id(document: dict[str, Any], kind: str, file: Path) -> dict[str, dict[str, Any]]:
    by_id: dict[str, dict[str, Any]] = {}
    for record in parsing.records(document, kind, file):
        key = _id(record.get("id"))
        if key in by_id and _plain(by_id[key]) != _plain(record):
            raise DatasetError(f"{file}: two {kind} have the id {key}, so its boxes are unclear.")
        by_id[key] = record
    return by_id


def _plain(record: dict[str, Any]) -> dict[str, str]:
    return {key: parsing.to_text(value) for key, value in record.items()}


def _id(value: object) -> str:
    """Tools write the same id as 7, 7.0 and "7"."""
    return parsing.to_text(value).strip().removesuffix(".0")
