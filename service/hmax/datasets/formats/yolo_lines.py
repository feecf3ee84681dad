"""The text file of one YOLO image: a class number and its values on each line."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hmax.datasets import parsing, shapes
from hmax.datasets.formats.per_image import Labels
from hmax.datasets.listing import Annotation

# Coordinates are shares of the image. Boxes may overhang it, but not by this much.
_LARGEST_SHARE = 2


@dataclass
class LineReader:
    """
    Attributes:
        has_extras: A line so far had more values than its box, which were left out.
    """

    names: Mapping[int, str]
    has_keypoints: bool = False
    has_extras: bool = False

    def __call__(self, file: Path) -> Labels:
        boxes = []
        for number, line in enumerate(parsing.read_text(file).splitlines(), 1):
            if not (fields := line.partition("#")[0].split()):
                continue
            index, *values = map(parsing.to_number, fields)
            if not index.is_integer():
                raise parsing.UnreadableFileError(file, f"line {number} is not 'class x y w h'")
            corners, fault = shapes.UNREADABLE, ""
            if self.has_keypoints or _is_box(values, fields[-1]):
                corners = shapes.from_centre_and_size([*values, None, None, None, None][:4])
                self.has_extras |= len(values) > 4 and not self.has_keypoints
            elif len(values) >= 6 and len(values) % 2 == 0:
                corners = shapes.from_polygon(values)
            elif len(values) > 4:
                fault = "is neither a box nor a polygon; give a rotated box as its four corners"
            if any(value > _LARGEST_SHARE for value in corners):
                reason = f"line {number} is in pixels, not in shares of the image from 0 to 1"
                raise parsing.UnreadableFileError(file, reason)
            if self.names and index not in self.names:
                fault = f"has class {fields[0]}, which has no name"
            label = self.names.get(int(index), str(int(index)))
            where = f"{file.name} line {number}"
            boxes.append(Annotation(label, corners, relative=True, where=where, fault=fault))
        return Labels(boxes)


def _is_box(values: list[float], last: str) -> bool:
    """A box may be followed by a confidence, a track's number or both, or by keypoints."""
    extras, is_track = values[4:], last.isdecimal()
    if len(extras) <= 1:
        return not extras or is_track or 0 <= extras[0] <= 1
    if len(extras) == 2:  # or else a triangle, whose last value may be the image's edge
        x_min, y_min, x_max, y_max = shapes.from_centre_and_size(values[:4])
        fits = min(x_min, y_min) > -0.01 and max(x_max, y_max) < 1.01
        return is_track and (extras[1] > 1 or (extras[1] == 1 and fits))
    return len(extras) % 3 == 0 and all(visible in (0, 1, 2) for visible in extras[2::3])
