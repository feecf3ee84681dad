"""Pascal VOC: one XML file an image, with splits in `ImageSets/Main` or in folders."""

from functools import partial
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element

from hmax.datasets import parsing, xml_folders
from hmax.datasets.listing import Annotation, Listing, Splits
from hmax.datasets.splits import group_by_folder
from hmax.errors import DatasetError

FORMAT = "Pascal VOC"


def find_splits(path: Path) -> Splits:
    files = xml_folders.find_files(path, b"<bndbox")
    if not files:
        return {}
    if lists := _find_lists(path):
        return {listed.stem: partial(_read_listed, listed, files, path) for listed in lists}
    return {
        name: partial(xml_folders.read_files, group, path, _parse)
        for name, group in group_by_folder(files, path).items()
    }


def _find_lists(path: Path) -> list[Path]:
    """The lists of image names, less those for single classes such as `car_train.txt`."""
    root = path.parent if path.name == "Annotations" else path
    folders = sorted(root.glob("**/ImageSets/Main"))
    if len(folders) > 1:
        listed = " or ".join(str(folder.parents[1]) for folder in folders)
        raise DatasetError(f"{path} holds several VOC data sets: give {listed}.")
    lists = parsing.files_in(folders[0], ".txt") if folders else []
    names = {listed.stem for listed in lists}
    return [listed for listed in lists if "_" not in listed.stem or _split(listed) not in names]


def _split(class_list: Path) -> str:
    return class_list.stem.rpartition("_")[2]


def _read_listed(listed: Path, files: list[Path], root: Path) -> Listing:
    by_name = {file.stem: file for file in files}
    chosen = {
        name: by_name.get(name) or by_name.get(PureWindowsPath(name).stem)
        for name in parsing.read_lines(listed)
    }
    listing = xml_folders.read_files(filter(None, chosen.values()), root, _parse)
    for name in (name for name, file in chosen.items() if file is None):
        listing.skip(name, f"is in {listed.name} but has no XML file")
    return listing


def _parse(document: Element) -> tuple[list[Annotation], tuple[float, float] | None]:
    # Only top-level objects: the <part> boxes inside a person are not objects.
    boxes = [_annotation(element) for element in document.findall("object")]
    return boxes, parsing.to_size(document.findtext("size/width"), document.findtext("size/height"))


def _annotation(element: Element) -> Annotation:
    x0, y0, x1, y1 = parsing.from_corners(
        element.findtext(f"bndbox/{name}") for name in ("xmin", "ymin", "xmax", "ymax")
    )
    # VOC counts pixels from 1 and includes both ends, whichever way round they were written.
    x0, x1 = (x1, x0) if x0 > x1 else (x0, x1)
    y0, y1 = (y1, y0) if y0 > y1 else (y0, y1)
    return Annotation(
        parsing.to_label(element.findtext("name")),
        (x0 - 1, y0 - 1, x1, y1),
        ignored=parsing.to_flag(element.findtext("difficult")),
        truncated=parsing.to_flag(element.findtext("truncated")),
    )
