"""The fixed-point kernels of the S and C layers.

A map is a flat int16 array of (rows, columns, channels), whose channels are a multiple of `GROUP`.
A layer's output has one cell for every `step` of its input, rounded up, and sees zeros beyond it.
"""

import numpy as np
from numpy.typing import NDArray

from hmax.kernels.jit import inline, kernel
from hmax.kernels.simd_i16 import (
    LANES,
    Shorts,
    add,
    add_products,
    load,
    load_pair,
    maximum,
    multiply,
    shift_down,
    splat,
    store,
)

GROUP = 32  # whole vectors on every CPU
BLOCK = 6  # cells that are matched together: their sums fill AVX2's registers
LOWEST = -32768

Map = NDArray[np.int16]
Biases = NDArray[np.int32]
Shape = tuple[int, int, int]  # rows, columns, channels


@kernel
def overhang(side: int, step: int) -> int:
    """How many cells before the input's first the first patch starts."""
    return (side - step + 1) // 2


def pack_prototypes(prototypes: Map) -> Map:
    """(inputs, prototypes) in the order in which `match` reads them."""
    inputs, count = prototypes.shape
    return prototypes.reshape(inputs // 2, 2, count // LANES, LANES).transpose(2, 0, 3, 1).ravel()


@kernel
def match(
    patches: Map,
    cells: int,
    inputs: int,
    prototypes: Map,
    biases: Biases,
    shift: int,
    floor: int,
    added: Map,
    out: Map,
) -> None:
    """S: out = max((patch · prototype + bias) / 2^shift + added, floor). `added` may be empty."""
    count, least, bits, has_added = len(biases), splat(floor), np.int32(shift), len(added) > 0
    for first in range(0, cells, BLOCK):
        # A last block that is not full repeats its last cell.
        c0, c1, c2 = first, min(first + 1, cells - 1), min(first + 2, cells - 1)
        c3, c4, c5 = min(first + 3, cells - 1), min(first + 4, cells - 1), min(first + 5, cells - 1)
        for lane in range(0, count, LANES):
            s0 = s1 = s2 = s3 = s4 = s5 = load(biases, lane)
            for pair in range(inputs // 2):
                at = lane * inputs + 2 * pair * LANES
                low, high = load(prototypes, at), load(prototypes, at + LANES)
                s0 = add_products(s0, load_pair(patches, c0 * inputs + 2 * pair), low, high)
                s1 = add_products(s1, load_pair(patches, c1 * inputs + 2 * pair), low, high)
                s2 = add_products(s2, load_pair(patches, c2 * inputs + 2 * pair), low, high)
                s3 = add_products(s3, load_pair(patches, c3 * inputs + 2 * pair), low, high)
                s4 = add_products(s4, load_pair(patches, c4 * inputs + 2 * pair), low, high)
                s5 = add_products(s5, load_pair(patches, c5 * inputs + 2 * pair), low, high)
            _finish(shift_down(s0, bits), has_added, added, least, out, c0 * count + lane)
            _finish(shift_down(s1, bits), has_added, added, least, out, c1 * count + lane)
            _finish(shift_down(s2, bits), has_added, added, least, out, c2 * count + lane)
            _finish(shift_down(s3, bits), has_added, added, least, out, c3 * count + lane)
            _finish(shift_down(s4, bits), has_added, added, least, out, c4 * count + lane)
            _finish(shift_down(s5, bits), has_added, added, least, out, c5 * count + lane)


@inline
def _finish(value: Shorts, has_added: bool, added: Map, least: Shorts, out: Map, at: int) -> None:
    store(out, at, maximum(add(value, load(added, at)) if has_added else value, least))


@kernel
def gather_patches(source: Map, shape: Shape, side: int, step: int, row: int, out: Map) -> None:
    """The patches of one output row, one after the other. Both arrays have a vector to spare."""
    rows, columns, channels = shape
    run, lead, zero = side * channels, overhang(side, step), splat(0)
    top = row * step - lead
    is_narrow = run <= LANES and 0 <= top <= rows - side  # as S1's patches are
    for column in range(-(-columns // step)):
        left = column * step - lead
        if is_narrow and 0 <= left <= columns - side:
            at, to = (top * columns + left) * channels, column * side * run
            for down in range(side):
                store(out, to + down * run, load(source, at + down * columns * channels))
            continue
        start, end = max(-left, 0) * channels, min(columns - left, side) * channels
        for down in range(side):
            y, to = top + down, (column * side + down) * run
            at = (y * columns + left) * channels
            if not 0 <= y < rows or start > 0:
                for lane in range(0, run, LANES):
                    store(out, to + lane, zero)
            if 0 <= y < rows:
                for lane in range(start, end, LANES):
                    store(out, to + lane, load(source, at + lane))
                for lane in range(end, run, LANES):
                    store(out, to + lane, zero)


@kernel
def weighted_pool(
    source: Map,
    shape: Shape,
    side: int,
    step: int,
    weights: Map,
    biases: Map,
    shift: int,
    floor: int,
    out: Map,
) -> None:
    """C: each channel summed over a square with its own weights; a depthwise convolution."""
    rows, columns, channels = shape
    across, lead, least = -(-columns // step), overhang(side, step), splat(floor)
    stride, doublings = step * channels, 15 - shift
    for row in range(-(-rows // step)):
        top, column = row * step - lead, 0
        first_row, end_row = max(-top, 0), min(rows - top, side)
        while column < across:
            left, to = column * step - lead, (row * across + column) * channels
            corner = (top * columns + left) * channels
            if left >= 0 and left + 3 * step + side <= columns:  # four cells share each weight
                for lane in range(0, channels, LANES):
                    s0 = s1 = s2 = s3 = load(biases, lane)
                    for y in range(first_row, end_row):
                        for x in range(side):
                            weight = load(weights, (y * side + x) * channels + lane)
                            at = corner + (y * columns + x) * channels + lane
                            s0 = add(s0, multiply(load(source, at), weight))
                            s1 = add(s1, multiply(load(source, at + stride), weight))
                            s2 = add(s2, multiply(load(source, at + 2 * stride), weight))
                            s3 = add(s3, multiply(load(source, at + 3 * stride), weight))
                    for _ in range(doublings):
                        s0, s1, s2, s3 = add(s0, s0), add(s1, s1), add(s2, s2), add(s3, s3)
                    store(out, to + lane, maximum(s0, least))
                    store(out, to + channels + lane, maximum(s1, least))
                    store(out, to + 2 * channels + lane, maximum(s2, least))
                    store(out, to + 3 * channels + lane, maximum(s3, least))
                column += 4
                continue
            for lane in range(0, channels, 2 * LANES):  # or two vectors share the loop
                other = min(lane + LANES, channels - LANES)
                s0, s1 = load(biases, lane), load(biases, other)
                for y in range(first_row, end_row):
                    for x in range(max(-left, 0), min(columns - left, side)):
                        at, tap = corner + (y * columns + x) * channels, (y * side + x) * channels
                        s0 = add(s0, multiply(load(source, at + lane), load(weights, tap + lane)))
                        s1 = add(s1, multiply(load(source, at + other), load(weights, tap + other)))
                for _ in range(doublings):
                    s0, s1 = add(s0, s0), add(s1, s1)
                store(out, to + lane, maximum(s0, least))
                store(out, to + other, maximum(s1, least))
            column += 1


@kernel
def max_pool(source: Map, shape: Shape, out: Map) -> None:
    """C: the maximum of each 2×2 cells."""
    rows, columns, channels = shape
    across = -(-columns // 2)
    for row in range(-(-rows // 2)):
        upper, lower = 2 * row * columns, min(2 * row + 1, rows - 1) * columns
        for column in range(across):
            left, right = 2 * column, min(2 * column + 1, columns - 1)
            for lane in range(0, channels, LANES):
                above = _larger(source, upper + left, upper + right, channels, lane)
                below = _larger(source, lower + left, lower + right, channels, lane)
                store(out, (row * across + column) * channels + lane, maximum(above, below))


@inline
def _larger(source: Map, first: int, second: int, channels: int, lane: int) -> Shorts:
    return maximum(load(source, first * channels + lane), load(source, second * channels + lane))


@kernel
def enlarge(source: Map, shape: Shape, out: Map) -> None:
    """Each cell twice across and down, cut to `shape`."""
    rows, columns, channels = shape
    for row in range(rows):
        for column in range(columns):
            at = (row // 2 * -(-columns // 2) + column // 2) * channels
            for lane in range(0, channels, LANES):
                store(out, (row * columns + column) * channels + lane, load(source, at + lane))
