"""From a gradient by the output of one of `layers` to that by its input, for explanations."""

import numpy as np

from hmax.features.hog.layers import POOL, SIDE
from hmax.types import Array


def conv3x3_relu_backward(codebook: Array, responses: Array, gradient: Array) -> Array:
    count, rows, columns, _ = responses.shape
    by_patches = (gradient * (responses > 0)) @ codebook[:-1].T
    by_patches = by_patches.reshape(count, rows, columns, SIDE, SIDE, -1)
    by_maps = np.zeros(
        (count, rows + SIDE - 1, columns + SIDE - 1, by_patches.shape[-1]), np.float32
    )
    for y, x in np.ndindex(SIDE, SIDE):
        by_maps[:, y : y + rows, x : x + columns] += by_patches[:, :, :, y, x]
    return by_maps


def max_pool_backward(maps: Array, pooled: Array, gradient: Array) -> Array:
    """Each block's gradient, at the place that gave its largest value."""
    best, whole = (each.repeat(POOL, axis=1).repeat(POOL, axis=2) for each in (pooled, gradient))
    return np.asarray(whole * (maps == best))
