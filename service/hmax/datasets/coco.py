"""COCO JSON: one file a split."""

import json
from pathlib import Path
from typing import Any

from hmax.datasets import parsing
from hmax.datasets.listing import Annotation, Entry, Listing, Splits
from hmax.datasets.locating import ImageLocator
from hmax.datasets.splits import one_split_a_file
from hmax.errors import DatasetError

FORMAT = "COCO"

# The public download's other tasks, which lie beside `instances_*.json`.
_OTHER_TASKS = ("captions_", "person_keypoints_", "image_info_", "panoptic_", "stuff_")


def find_splits(path: Path) -> Splits:
    files = [
        file
        for file in parsing.files_in(path, ".json")
        if file == path
        or (not file.name.startswith(_OTHER_TASKS) and parsing.contains(file, b'"images"'))
    ]
    return one_split_a_file(files, path, _read)


def _read(file: Path) -> Listing:
    with parsing.reading(file, "JSON"):
        document = json.loads(file.read_bytes())
    if not isinstance(document, dict) or "images" not in document:
        raise DatasetError(f"{file} is not a COCO file: it has no list of 'images'.")
    images, categories, annotations = (
        _records(document, key, file) for key in ("images", "categories", "annotations")
    )
    labels = {
        key: parsing.to_label(category.get("name"))
        for key, category in _by_id(categories, "categories", file).items()
    }
    listing = Listing(declared=set(labels.values()))
    locator = ImageLocator(file.parent)
    boxes_by_image: dict[str, list[Annotation]] = {}
    for key, record in _by_id(images, "images", file).items():
        boxes = boxes_by_image[key] = []
        if image := locator.locate(str(record.get("file_name")), file, listing):
            size = parsing.to_size(record.get("width"), record.get("height"))
            listing.entries.append(Entry(image, boxes, stated_size=size))

    for number, record in enumerate(annotations, 1):
        where = f"annotation {record.get('id', number)}"
        image_id, category_id = _id(record.get("image_id")), _id(record.get("category_id"))
        if image_id not in boxes_by_image:
            listing.skip(file, f"{where} is for image {image_id}, which is not listed")
        elif labels and category_id not in labels:
            listing.skip(file, f"{where} has category {category_id}, which is not listed")
        else:
            label = labels.get(category_id) or parsing.to_label(record.get("category_id"))
            boxes_by_image[image_id].append(_annotation(record, label, where))
    return listing


def _annotation(record: dict[str, Any], label: str, where: str) -> Annotation:
    bbox = record.get("bbox")
    is_box = isinstance(bbox, list) and len(bbox) == 4
    return Annotation(
        label,
        parsing.from_corner_and_size(record["bbox"]) if is_box else parsing.UNREADABLE,
        ignored=any(parsing.to_flag(record.get(key)) for key in ("iscrowd", "ignore", "difficult")),
        truncated=parsing.to_flag(record.get("truncated")),
        where=where,
    )


def _records(document: dict[str, Any], key: str, file: Path) -> list[dict[str, Any]]:
    records = document.get(key) or []
    if not isinstance(records, list) or not all(isinstance(item, dict) for item in records):
        raise DatasetError(f"{file} is not a COCO file: {key!r} is not a list of objects.")
    return records


def _by_id(records: list[dict[str, Any]], kind: str, file: Path) -> dict[str, dict[str, Any]]:
    by_id: dict[str, dict[str, Any]] = {}
    for record in records:
        key = _id(record.get("id"))
        if by_id.setdefault(key, record) != record:
            raise DatasetError(f"{file}: two {kind} have the id {key}, so its boxes are unclear.")
    return by_id


def _id(value: object) -> str:
    """Tools write the same id as 7, 7.0 and "7"."""
    return str(value).strip().removesuffix(".0")
