"""What Pascal VOC and LabelMe share: a folder with one XML file an image."""

from collections.abc import Callable, Iterable
from pathlib import Path
from xml.etree.ElementTree import Element

from hmax.datasets import parsing
from hmax.datasets.listing import Annotation, Entry, Listing
from hmax.datasets.locating import ImageLocator

Parser = Callable[[Element], tuple[list[Annotation], tuple[float, float] | None]]


def find_files(path: Path, marker: bytes) -> list[Path]:
    """The XML files at `path`, if any of them has the format's marker."""
    files = parsing.files_in(path, ".xml")
    return files if any(parsing.contains(file, marker) for file in files) else []


def read_files(files: Iterable[Path], root: Path, parse: Parser) -> Listing:
    """Read each file with `parse`, which gives its boxes and the image's stated size."""
    listing = Listing()
    locator = ImageLocator(root if root.is_dir() else root.parent)
    for file in files:
        try:
            document = parsing.read_xml(file)
        except parsing.UnreadableFileError as error:
            listing.skip(file, error.reason)
            continue
        if document.tag != "annotation":
            listing.skip(file, "not an <annotation>")
        elif image := locator.locate(_image_name(file, document, locator), file, listing):
            annotations, size = parse(document)
            listing.entries.append(Entry(image, annotations, stated_size=size))
    return listing


def _image_name(file: Path, document: Element, locator: ImageLocator) -> str:
    """The XML file's own name goes first: renaming a pair leaves <filename> out of date."""
    written = parsing.text_of(document, "filename")
    namesakes = locator.matches(file.stem, file)
    if len(namesakes) == 1 or not written:
        return file.stem
    return written
