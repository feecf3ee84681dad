"""Explanations from the HOG C1 and its prototypes."""

import math
from collections.abc import Sequence

import numpy as np

from hmax.features.explanation import Explanation, Match
from hmax.features.hog.c1 import CHANNELS, GRADIENT_ANGLES, UNSIGNED, HogSpec, hog_c1
from hmax.features.hog.layers import SIDE
from hmax.features.pyramid import Pyramid
from hmax.types import Array, Floats

_MOST_CELLS = 160  # on the longer side of the image
_SHOWN = HogSpec(step=6)


def hog_explanation(pyramid: Pyramid, cell: float, matches: Sequence[Match]) -> Explanation:
    """The matches over C1 of the whole image, with cells of about `cell` image pixels."""
    height, width = pyramid.height, pyramid.width
    size = max(cell, max(width, height) / _MOST_CELLS)
    rows, columns = math.ceil(height / size), math.ceil(width / size)
    whole = hog_c1(pyramid, np.array([[0, 0, columns, rows]]) * size, rows, columns, _SHOWN)[0]
    angles = (GRADIENT_ANGLES[:UNSIGNED] + np.pi / 2) % np.pi
    return Explanation(whole[..., :UNSIGNED] ** 2, tuple(angles.tolist()), size, tuple(matches))


def edges_in(pyramid: Pyramid, boxes: Floats) -> Array:
    """A pattern of what each xyxy box shows."""
    return np.asarray(hog_c1(pyramid, boxes, SIDE, SIDE, _SHOWN)[..., :UNSIGNED] ** 2)


def hog_pattern(taps: Array) -> Array:
    """The edges that a prototype looks for, of either sign."""
    cells = taps.reshape(SIDE, SIDE, CHANNELS)
    pattern = cells[..., :UNSIGNED].copy()
    pattern[..., ::2] += cells[..., UNSIGNED:].reshape(SIDE, SIDE, 2, -1).max(axis=2)
    return np.maximum(pattern, 0)
