"""The XML of MIT's LabelMe: one file an image, with a polygon around each object."""

from pathlib import Path
from xml.etree.ElementTree import Element

from hmax.datasets import parsing, shapes
from hmax.datasets.formats import per_image
from hmax.datasets.listing import Annotation, Splits
from hmax.datasets.locating import Locator
from hmax.datasets.source import Source, contains

FORMAT = "LabelMe XML"


def read(source: Source) -> Splits:
    files = source.files(".xml")
    if not any(contains(file, rb"<pt>|<segm>") for file in files):
        return {}
    listings = per_image.read_files(files, Locator(source), _parse)
    return per_image.split_by_folder(listings, source.folder)


def _parse(file: Path) -> per_image.Labels | None:
    document = parsing.read_xml(file)
    if document.tag != "annotation":
        return None
    boxes = [
        Annotation(
            parsing.to_label(element.findtext("name")), shapes.from_polygon(_points(element))
        )
        for element in document.findall("object")
        if not parsing.to_flag(element.findtext("deleted"))
    ]
    width, height = document.findtext("imagesize/ncols"), document.findtext("imagesize/nrows")
    name = parsing.text_of(document, "filename")
    return per_image.Labels(boxes, name, parsing.to_size(width, height))


def _points(element: Element) -> list[str | None]:
    """x, y, x, y, ... of the polygon, or of the box around a painted mask."""
    points = [point.findtext(axis) for point in element.findall("polygon/pt") for axis in "xy"]
    corners = ("xmin", "ymin", "xmax", "ymax")
    return points or [element.findtext(f"segm/box/{name}") for name in corners]
