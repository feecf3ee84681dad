"""The upright box around a shape, from its values as a file has them."""

import math
from collections.abc import Iterable, Sequence

from hmax.datasets.listing import Corners
from hmax.datasets.parsing import to_number

UNREADABLE: Corners = (math.nan,) * 4


def from_corners(values: Iterable[object]) -> Corners:
    x_min, y_min, x_max, y_max = map(to_number, values)
    return x_min, y_min, x_max, y_max


def from_corner_and_size(values: Iterable[object]) -> Corners:
    x, y, width, height = map(to_number, values)
    return x, y, x + width, y + height


def from_centre_and_size(values: Iterable[object]) -> Corners:
    x, y, width, height = map(to_number, values)
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def from_polygon(values: Iterable[object]) -> Corners:
    """The box around the points x, y, x, y, ..."""
    numbers = [to_number(value) for value in values]
    if not numbers or len(numbers) % 2 or any(map(math.isnan, numbers)):
        return UNREADABLE
    return min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2])


def from_points(points: object) -> Corners:
    """The box around a JSON list of [x, y]."""
    if not (isinstance(points, list) and all(isinstance(point, list) for point in points)):
        return UNREADABLE
    return from_polygon(value for point in points for value in point)


def from_ellipse(values: Iterable[object], degrees: object = 0) -> Corners:
    """From the centre's x and y and the two radii."""
    x, y, a, b = map(to_number, values)
    cos, sin = _cos_and_sin(degrees)
    across, down = math.hypot(a * cos, b * sin), math.hypot(a * sin, b * cos)
    return x - across, y - down, x + across, y + down


def rotated(box: Corners, degrees: object, pivot: Sequence[float] | None = None) -> Corners:
    """The box around a rectangle that is turned clockwise, by default about its centre."""
    cos, sin = _cos_and_sin(degrees)
    if sin == 0:
        return box
    x0, y0 = pivot or ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)
    offsets = [(x - x0, y - y0) for x in box[::2] for y in box[1::2]]
    return from_points([[x0 + x * cos - y * sin, y0 + x * sin + y * cos] for x, y in offsets])


def scaled(box: Corners, across: float, down: float) -> Corners:
    return box[0] * across, box[1] * down, box[2] * across, box[3] * down


def _cos_and_sin(degrees: object) -> tuple[float, float]:
    number = to_number(degrees)  # a user's own attribute `rotation` may be any text
    angle = math.radians(number % 360) if math.isfinite(number) else 0
    return math.cos(angle), math.sin(angle)
