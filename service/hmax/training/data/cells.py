"""Which cells of a map answer for which box, by centre sampling (Tian et al., 2019)."""

import numpy as np

from hmax.kernels.jit import kernel
from hmax.models.cascade.dictionary.proposals import CELL
from hmax.types import Array, Boxes, Integers

_RADIUS, _LEAST_RADIUS = 0.3, 7  # of the ellipse of a box's cells: of its sides, and in pixels


@kernel
def nearest_boxes(boxes: Boxes, rows: int, columns: int) -> tuple[Integers, Array]:
    """For each cell, the box whose centre is nearest in radii, and that distance.

    A cell within 1 answers for the box. Beyond 2 the box is −1.
    """
    nearest, distances = np.full(rows * columns, -1), np.full(rows * columns, 2, np.float32)
    for index in range(len(boxes)):
        left, top, right, bottom = boxes[index]
        x, y = (left + right) / 2, (top + bottom) / 2
        wide = max(_RADIUS * (right - left), _LEAST_RADIUS)
        tall = max(_RADIUS * (bottom - top), _LEAST_RADIUS)
        for row in range(
            max(int((y - 2 * tall) / CELL), 0), min(int((y + 2 * tall) / CELL) + 1, rows)
        ):
            for column in range(
                max(int((x - 2 * wide) / CELL), 0), min(int((x + 2 * wide) / CELL) + 1, columns)
            ):
                across, down = ((column + 0.5) * CELL - x) / wide, ((row + 0.5) * CELL - y) / tall
                distance, at = np.sqrt(across * across + down * down), row * columns + column
                if distance < distances[at]:
                    nearest[at], distances[at] = index, distance
    return nearest, distances
