"""Explanations from the Gabor C1 and its prototypes."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmax.boxes import Floats, around
from hmax.features.c1 import C1
from hmax.features.c2 import Tolerance, best_matches, best_matches_near_homes
from hmax.features.prototypes import Prototypes, places_of
from hmax.models.explanation import Explanation, Match
from hmax.models.linear import Linear


def explain_near_homes(
    pyramid: C1,
    prototypes: Prototypes,
    tolerance: Tolerance | None,
    window: Floats,
    linear: Linear,
    origin: ArrayLike = (0, 0),
) -> Explanation:
    """Each prototype's best match and what it adds to the first output of `linear`.

    `window` is x, y, width and height in the pyramid's image, whose top left is at `origin`.
    """
    if tolerance is None:
        found, corners = best_matches(pyramid, prototypes)
    else:
        found, corners = best_matches_near_homes(pyramid, prototypes, tolerance, window)
    contributions = linear.weights[0] * linear.centred(found)
    return explain_matches(pyramid, prototypes, corners, contributions, origin)


def explain_matches(
    pyramid: C1,
    prototypes: Prototypes,
    corners: NDArray[np.intp],
    contributions: Floats,
    origin: ArrayLike = (0, 0),
) -> Explanation:
    """The finest level of C1, and each prototype at its flat corner, if that is not −1."""
    count = len(pyramid.cells)
    angles = tuple((np.pi / 2 - np.pi * np.arange(count) / count) % np.pi)
    if not len(pyramid.layout):
        return Explanation(np.zeros((1, 1, count), np.float32), angles, max(pyramid.extent), ())
    matched = np.flatnonzero(corners >= 0)
    places, sizes = places_of(pyramid, corners[matched]), prototypes.sizes[matched]
    sides = pyramid.steps[places[:, 0]] * sizes[:, None]
    boxes = around(pyramid.centres(places, sizes) + np.asarray(origin), sides)
    matches = tuple(
        Match(tuple(box), float(contributions[index]), _pattern(prototypes, index, count))
        for box, index in zip(boxes.tolist(), matched.tolist(), strict=True)
    )
    left, top = pyramid.origins[0] - pyramid.steps[0] / 2 + np.asarray(origin)
    cells = np.ascontiguousarray(pyramid.level(0).transpose(1, 2, 0))
    return Explanation(cells, angles, float(pyramid.steps[0].mean()), matches, (left, top))


def _pattern(prototypes: Prototypes, index: int, orientations: int) -> NDArray[np.float32]:
    size, own = prototypes.sizes[index], slice(*prototypes.bounds[index : index + 2])
    pattern = np.zeros((size, size, orientations), np.float32)
    orientation, row, column = prototypes.taps[own].T
    pattern[row, column, orientation] = prototypes.values[own]
    return pattern
