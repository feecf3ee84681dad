"""The layers of `codebook`, backwards: from a gradient by their output to those by their inputs."""

import numpy as np

from hmax.features.codebook import POOL, SIDE
from hmax.features.jit import kernel
from hmax.features.lanes import (
    LANES,
    Array,
    aligned_zeros,
    load,
    splat,
    store,
)


@kernel
def match_backwards(
    maps: Array, codebook: Array, responses: Array, gradient: Array, through: bool
) -> tuple[Array, Array]:
    """The gradients by the codebook and, if `through`, by the maps.

    Most responses are zero or lost the pooling, and only the others cost time.
    """
    count, rows, columns, channels = maps.shape
    prototypes, run, stride = codebook.shape[1], SIDE * channels, columns * channels
    taps = SIDE * run
    weights, by_weights = aligned_zeros(prototypes * taps), aligned_zeros(prototypes * taps)
    by_maps = aligned_zeros(maps.size if through else 0)
    by_codebook = np.zeros(codebook.shape, np.float32)
    for tap in range(taps):
        for prototype in range(prototypes):
            weights[prototype * taps + tap] = codebook[tap, prototype]
    live = np.empty(prototypes + 1, np.uint32)
    for index, y, x in np.ndindex(responses.shape[:3]):
        own, responded, alive = gradient[index, y, x], responses[index, y, x], 0
        for prototype in range(prototypes):
            live[alive] = prototype
            alive += (own[prototype] != 0) & (responded[prototype] > 0)
        start = ((index * rows + y) * columns + x) * channels
        for slot in range(alive):
            by_codebook[taps, live[slot]] += own[live[slot]]
            factor, tap = splat(own[live[slot]]), live[slot] * taps
            for row in range(start, start + SIDE * stride, stride):
                for at in range(row, row + run, LANES):
                    store(by_weights, tap, load(by_weights, tap) + factor * load(maps, at))
                    if through:
                        store(by_maps, at, load(by_maps, at) + factor * load(weights, tap))
                    tap += LANES
    for tap in range(taps):
        for prototype in range(prototypes):
            by_codebook[tap, prototype] = by_weights[prototype * taps + tap]
    return by_codebook, by_maps.reshape(count if through else 0, rows, columns, channels)


@kernel
def pool_backwards(maps: Array, pooled: Array, gradient: Array) -> Array:
    """Each block's gradient, at the place that gave its largest value."""
    by_maps = np.empty_like(maps)
    for index, y, x in np.ndindex(maps.shape[:3]):
        own, out = maps[index, y, x], by_maps[index, y, x]
        best, whole = pooled[index, y // POOL, x // POOL], gradient[index, y // POOL, x // POOL]
        for channel in range(len(own)):
            out[channel] = whole[channel] * (own[channel] == best[channel])
    return by_maps
