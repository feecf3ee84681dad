"""The JSON of labelme, and of the tools made from it: one file an image."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from hmax.datasets import parsing, shapes
from hmax.datasets.formats import per_image
from hmax.datasets.listing import Annotation, Splits
from hmax.datasets.locating import Locator
from hmax.datasets.source import Source, contains

FORMAT = "labelme"

_NO_AREA = ("point", "points", "line", "linestrip")
_IGNORED_AREA = "__ignore__"


def read(source: Source) -> Splits:
    files = source.files(".json")
    if not any(contains(file, rb'"imagePath"') for file in files):
        return {}
    listings = per_image.read_files(files, Locator(source), _parse)
    return per_image.split_by_folder(listings, source.folder) if listings else {}


def _parse(file: Path) -> per_image.Labels | None:
    document = parsing.read_json(file)
    if not isinstance(document, dict) or "shapes" not in document:
        return None
    boxes: dict[object, Annotation] = {}
    for index, shape in enumerate(parsing.records(document, "shapes", file)):
        box, group = _annotation(shape), parsing.to_text(shape.get("group_id"))
        # Outlines with one label and one group are pieces of one object.
        is_piece = group and shape.get("shape_type") in (None, "polygon", "mask")
        key = (box.label, group) if is_piece else index
        if key in boxes:
            box = replace(box, corners=shapes.from_polygon(box.corners + boxes[key].corners))
        boxes[key] = box
    size = parsing.to_size(document.get("imageWidth"), document.get("imageHeight"))
    return per_image.Labels(list(boxes.values()), parsing.to_text(document.get("imagePath")), size)


def _annotation(shape: dict[str, Any]) -> Annotation:
    label, kind, points = (shape.get(key) for key in ("label", "shape_type", "points"))
    corners = shapes.from_points(points)
    if kind == "circle" and math.isfinite(corners[0]):  # its centre, and a point on it
        radius = math.dist(corners[:2], corners[2:])
        corners = shapes.from_ellipse([*[*shape["points"][0], None][:2], radius, radius])
    return Annotation(
        parsing.to_label(None if label == _IGNORED_AREA else label),
        corners,
        ignored=label == _IGNORED_AREA or parsing.to_flag(shape.get("difficult")),
        fault=f"is a {kind}, not a box" if kind in _NO_AREA else "",
    )
