"""LabelMe XML: one file an image, with a polygon around each object."""

from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

from hmax.datasets import parsing, xml_folders
from hmax.datasets.listing import Annotation, Splits
from hmax.datasets.splits import group_by_folder

FORMAT = "LabelMe"


def find_splits(path: Path) -> Splits:
    files = xml_folders.find_files(path, b"<polygon")
    return {
        name: partial(xml_folders.read_files, group, path, _parse)
        for name, group in group_by_folder(files, path).items()
    }


def _parse(document: Element) -> tuple[list[Annotation], tuple[float, float] | None]:
    boxes = [
        Annotation(
            parsing.to_label(element.findtext("name")), parsing.from_polygon(_points(element))
        )
        for element in document.findall("object")
        if not parsing.to_flag(element.findtext("deleted"))
    ]
    width, height = document.findtext("imagesize/ncols"), document.findtext("imagesize/nrows")
    return boxes, parsing.to_size(width, height)


def _points(element: Element) -> list[str | None]:
    """x, y, x, y, ... of the polygon, or of the box around a painted mask."""
    points = [point.findtext(axis) for point in element.findall("polygon/pt") for axis in "xy"]
    corners = ("xmin", "ymin", "xmax", "ymax")
    return points or [element.findtext(f"segm/box/{name}") for name in corners]
