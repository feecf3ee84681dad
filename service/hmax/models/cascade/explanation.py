"""Which of a verifier's prototypes spoke for a box."""

import math

import numpy as np

from hmax import boxes as geometry
from hmax.boxes import Floats
from hmax.features.codebook import POOL, SIDE, TAPS, describe, patches_of, pooled_shape
from hmax.features.edges import GRADIENT_ANGLES, UNSIGNED, edge_maps
from hmax.features.lanes import LANES, Array
from hmax.features.pyramid import Pyramid
from hmax.models.cascade.verifier import STEP, Verifier
from hmax.models.explanation import Explanation, Match

_MATCHES = 12
_MOST_CELLS = 160  # on the longer side of the image


def explain_box(pyramid: Pyramid, verifier: Verifier, box: Floats, share: float) -> Explanation:
    """`share` is the verifier's part in the score."""
    boxes = np.array([box], np.float32)
    frame, codebook = verifier.frame, verifier.codebook
    maps = frame.maps(pyramid, boxes)
    shape = pooled_shape(frame.rows, frame.columns, codebook.shape[1])
    added = (describe(maps, codebook) * verifier.weights[0]).reshape(shape)[..., :-LANES]
    s2 = patches_of(maps)[0].reshape(POOL * shape[0], POOL * shape[1], TAPS) @ codebook[:TAPS]

    area = frame.areas(boxes)[0]
    cell = geometry.sides(area) / (frame.columns, frame.rows)
    matches = []
    best = np.argsort(-added, axis=None)[:_MATCHES]
    for row, column, prototype in zip(*np.unravel_index(best, added.shape), strict=True):
        block = s2[POOL * row : POOL * (row + 1), POOL * column : POOL * (column + 1), prototype]
        down, across = divmod(int(block.argmax()), POOL)
        corner = area[:2] + cell * (POOL * column + across, POOL * row + down)
        left, top, right, bottom = np.concatenate([corner, corner + SIDE * cell]).tolist()
        contribution = share * float(added[row, column, prototype])
        matches.append(
            Match((left, top, right, bottom), contribution, _pattern(codebook[:TAPS, prototype]))
        )

    height, width = pyramid.layout[0, 1:].tolist()
    size = max(math.sqrt(cell.prod()), max(width, height) / _MOST_CELLS)
    rows, columns = math.ceil(height / size), math.ceil(width / size)
    whole = edge_maps(pyramid, np.array([[0, 0, columns, rows]]) * size, rows, columns, STEP)[0]
    angles = (GRADIENT_ANGLES[:UNSIGNED] + np.pi / 2) % np.pi
    orientations = whole[..., :UNSIGNED] ** 2
    return Explanation(orientations, tuple(angles.tolist()), size, tuple(matches))


def _pattern(taps: Array) -> Array:
    """The edges that a prototype looks for, of either sign."""
    cells = taps.reshape(SIDE, SIDE, LANES)
    pattern = cells[..., :UNSIGNED].copy()
    pattern[..., ::2] += cells[..., UNSIGNED:].reshape(SIDE, SIDE, 2, -1).max(axis=2)
    return np.maximum(pattern, 0)
