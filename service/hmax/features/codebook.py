"""S2 and C2 of learned prototypes over the fast C1.

A prototype w spans 3×3 cells. Its response to the patch x under it is S2 = max(w·x + b, 0), and
C2 is the largest S2 in each block of 2×2 places. For prototypes and patches of fixed length,
w·x falls with the distance that the Gaussian S2 of the papers measures.
"""

import numpy as np

from hmax.features.jit import inline, kernel
from hmax.features.lanes import LANES, Array, aligned_zeros, load, load_one, maximum, splat, store

SIDE = 3
TAPS = SIDE * SIDE * LANES
POOL = 2
GROUP = 2 * LANES  # prototypes matched at once; a codebook holds a multiple of this many


def pooled_shape(rows: int, columns: int, prototypes: int) -> tuple[int, int, int]:
    """The shape of the features of one C1 map."""
    return (rows - SIDE + 1) // POOL, (columns - SIDE + 1) // POOL, prototypes + LANES


def patches_of(maps: Array) -> Array:
    """A view of every patch of C1 maps: (n, rows − 2, columns − 2, 3, 3, 16)."""
    windows = np.lib.stride_tricks.sliding_window_view(maps, (SIDE, SIDE), axis=(1, 2))
    return np.moveaxis(windows, 3, -1)


def describe(maps: Array, codebook: Array) -> Array:
    """The features of C1 maps (n, rows, columns, 16), a row each.

    `codebook` is (TAPS + 1, prototypes): the taps in the order of a patch, and then b. Each block
    gives C2 of every prototype, and then its own mean C1.
    """
    size = int(np.prod(pooled_shape(maps.shape[1], maps.shape[2], codebook.shape[1])))
    features: Array = aligned_zeros(len(maps) * size).reshape(len(maps), size)
    _describe(maps, codebook, features)
    return features


@kernel
def _describe(maps: Array, codebook: Array, features: Array) -> None:
    count, rows, columns = maps.shape[:3]
    prototypes, stride, zero = codebook.shape[1], columns * LANES, splat(0)
    out = 0
    for index in range(count):
        for y in range(0, rows - SIDE, POOL):
            for x in range(0, columns - SIDE, POOL):
                at = (index * rows + y) * stride + x * LANES
                for first in range(0, prototypes, GROUP):
                    a, b, c, d, e, f, g, h = s2_block(maps, at, stride, codebook, first)
                    store(features, out, maximum(maximum(maximum(a, b), maximum(c, d)), zero))
                    out += LANES
                    store(features, out, maximum(maximum(maximum(e, f), maximum(g, h)), zero))
                    out += LANES
                at += stride + LANES
                upper = load(maps, at) + load(maps, at + LANES)
                lower = load(maps, at + stride) + load(maps, at + stride + LANES)
                store(features, out, (upper + lower) * splat(0.25))
                out += LANES


@inline
def s2_block(maps: Array, at: int, stride: int, codebook: Array, first: int) -> tuple[Array, ...]:
    """w·x + b at the 2×2 places from flat index `at`: for 16 prototypes, then for the next 16."""
    prototypes = codebook.shape[1]
    a = b = c = d = load(codebook, TAPS * prototypes + first)
    e = f = g = h = load(codebook, TAPS * prototypes + first + LANES)
    tap = first
    for row in range(SIDE):
        for cell in range(at + row * stride, at + row * stride + SIDE * LANES):
            low, high = load(codebook, tap), load(codebook, tap + LANES)
            value = load_one(maps, cell)
            a += value * low
            e += value * high
            value = load_one(maps, cell + LANES)
            b += value * low
            f += value * high
            value = load_one(maps, cell + stride)
            c += value * low
            g += value * high
            value = load_one(maps, cell + stride + LANES)
            d += value * low
            h += value * high
            tap += prototypes
    return a, b, c, d, e, f, g, h


@kernel
def project(features: Array, weights: Array, biases: Array) -> Array:
    """features @ weights.T + biases. BLAS would start threads of its own for so little work."""
    outputs = np.empty((len(features), len(weights)), np.float32)
    for index in range(len(features)):
        for output in range(len(weights)):
            own, taps = features[index], weights[output]
            value = np.float32(0)
            for at in range(len(own)):
                value += own[at] * taps[at]
            outputs[index, output] = value + biases[output]
    return outputs
