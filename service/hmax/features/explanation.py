"""Why a model reported a detection: what C1 saw, and which prototypes matched where."""

from dataclasses import dataclass

from hmax.types import Array


@dataclass(frozen=True, eq=False)
class Match:
    """One prototype, at the place where it fitted the detection best.

    Attributes:
        box: x_min, y_min, x_max, y_max in image pixels.
        contribution: What it added to the detection's score.
        pattern: (rows, columns, n) orientation energies that span `box`: the prototype's own,
            or for the dictionary the image's.
    """

    box: tuple[float, float, float, float]
    contribution: float
    pattern: Array


@dataclass(frozen=True, eq=False)
class Explanation:
    """C1 at the scale of one detection, and the prototypes that carried it.

    Attributes:
        orientations: (rows, columns, n) energies of C1 over the image, from 0 up in any unit.
        angles: (n,) the direction along each orientation's edge, in radians. 0 is horizontal,
            and angles grow from the x axis towards the y axis, which points down.
        cell: The step from one cell to the next, in image pixels.
        matches: In any order.
        origin: x and y, in image pixels, of the top left corner of the first cell.
    """

    orientations: Array
    angles: tuple[float, ...]
    cell: float
    matches: tuple[Match, ...]
    origin: tuple[float, float] = (0.0, 0.0)
