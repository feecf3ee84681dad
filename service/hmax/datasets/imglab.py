"""The XML of dlib's imglab: one file a split."""

from pathlib import Path
from xml.etree.ElementTree import Element

from hmax.datasets import parsing
from hmax.datasets.listing import Annotation, Entry, Listing, Splits
from hmax.datasets.locating import ImageLocator
from hmax.datasets.splits import one_split_a_file

FORMAT = "imglab"


def find_splits(path: Path) -> Splits:
    files = [file for file in parsing.files_in(path, ".xml") if parsing.contains(file, b"<dataset")]
    return one_split_a_file(files, path, _read)


def _read(file: Path) -> Listing:
    listing = Listing()
    locator = ImageLocator(file.parent)
    for element in parsing.read_xml(file).findall("images/image"):
        if image := locator.locate(element.get("file", ""), file, listing):
            boxes = [_annotation(box) for box in element.findall("box")]
            size = parsing.to_size(element.get("width"), element.get("height"))
            listing.entries.append(Entry(image, boxes, stated_size=size))
    return listing


def _annotation(box: Element) -> Annotation:
    return Annotation(
        parsing.to_label(box.findtext("label")),
        parsing.from_corner_and_size(box.get(name) for name in ("left", "top", "width", "height")),
        ignored=parsing.to_flag(box.get("ignore")) or parsing.to_flag(box.get("difficult")),
        truncated=parsing.to_flag(box.get("truncated")),
    )
