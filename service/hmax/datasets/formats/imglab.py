"""The XML of dlib's imglab: one file a split."""

from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

from hmax.datasets import parsing, shapes
from hmax.datasets.listing import NO_SPLIT, Annotation, Listing, Splits
from hmax.datasets.locating import Locator, Reference
from hmax.datasets.source import Source
from hmax.datasets.splits import splits_of_files

FORMAT = "imglab"


def read(source: Source) -> Splits:
    files = source.files(".xml", marker=b"<dataset")
    return splits_of_files(files, source.path, partial(_read_file, Locator(source)))


def _read_file(locator: Locator, file: Path) -> Splits:
    listing, images = Listing(), parsing.read_xml(file).findall("images/image")
    references = [Reference(image.get("file", ""), file) for image in images]
    for entry, image in zip(locator.add_entries(listing, references), images, strict=True):
        entry.annotations = [_annotation(box) for box in image.findall("box")]
        entry.stated_size = parsing.to_size(image.get("width"), image.get("height"))
    return {NO_SPLIT: listing}


def _annotation(box: Element) -> Annotation:
    return Annotation(
        parsing.to_label(box.findtext("label")),
        shapes.from_corner_and_size(map(box.get, ("left", "top", "width", "height"))),
        ignored=parsing.to_flag(box.get("ignore")) or parsing.to_flag(box.get("difficult")),
        truncated=parsing.to_flag(box.get("truncated")),
    )
