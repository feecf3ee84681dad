"""Which of a verifier's prototypes spoke for a box."""

import math

import numpy as np

from hmax import boxes as geometry
from hmax.boxes import Floats
from hmax.features.codebook import SIDE, respond
from hmax.features.edges import GRADIENT_ANGLES, UNSIGNED, edge_maps
from hmax.features.gradients import match_backwards, pool_backwards
from hmax.features.lanes import LANES, Array
from hmax.features.pyramid import Pyramid
from hmax.models.cascade.verifier import STEP, Verifier
from hmax.models.explanation import Explanation, Match

_MATCHES = 12
_MOST_CELLS = 160  # on the longer side of the image


def explain_box(pyramid: Pyramid, verifier: Verifier, box: Floats, share: float) -> Explanation:
    """`share` is the verifier's part in the score."""
    boxes = np.array([box], np.float32)
    frame = verifier.frame
    s2, c2, s3 = respond(frame.maps(pyramid, boxes), verifier.s2_codebook, verifier.s3_codebook)
    # Near one input the score is linear in S2, so a response adds itself times its gradient.
    by_s3 = verifier.weights[0].reshape(s3.shape)
    _, by_c2 = match_backwards(c2, verifier.s3_codebook, s3, by_s3, True)
    added = share * (s2 * pool_backwards(s2, c2, by_c2))[0]

    area = frame.areas(boxes)[0]
    cell = geometry.sides(area) / (frame.columns, frame.rows)
    matches = []
    for _ in range(_MATCHES):
        row, column, prototype = np.unravel_index(added.argmax(), added.shape)
        contribution = float(added[row, column, prototype])
        if contribution <= 0:
            break
        corner = area[:2] + cell * (column, row)
        left, top, right, bottom = np.concatenate([corner, corner + SIDE * cell]).tolist()
        pattern = _pattern(verifier.s2_codebook[:-1, prototype])
        matches.append(Match((left, top, right, bottom), contribution, pattern))
        added[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = 0  # one for each place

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
