"""Linear templates slid over the HOG C1."""

import math
from typing import NamedTuple

import numpy as np

from hmax.features.hog.c1 import Constants, write_c1
from hmax.kernels.jit import inline, kernel
from hmax.kernels.simd import LANES, aligned_zeros, load, reduce_add, splat
from hmax.models.heads import BOX_OUTPUTS
from hmax.types import Array, Floats, Grey, Integers

_BLOCK = 6  # windows scored at once; their sums fit the registers of AVX2


class Templates(NamedTuple):
    """Windows of several shapes. Each lies centred in a grid of cells that may add context."""

    grids: Integers  # (n, 2): columns, rows
    windows: Floats  # (n, 2): width and height in cells
    weights: Array  # (n, BOX_OUTPUTS, longest): over (rows, columns, 16), then zeros
    biases: Array  # (n, BOX_OUTPUTS)


# The columns of what `find_peaks` returns.
WINDOW, DELTAS, SCORE, TEMPLATE = slice(0, 4), slice(4, 8), 8, 9


@kernel
def find_peaks(
    pixels: Grey,
    layout: Integers,
    cell: float,
    tile: tuple[int, int, int, int],
    active: Integers,
    thresholds: Array,
    grids: Integers,
    windows: Floats,
    weights: Array,
    biases: Array,
    constants: Constants,
    overhang: float,
) -> Array:
    """The windows at one level that outscore their eight neighbours, a row each.

    Of those below a template's threshold, only the best is given. `cell` is in image pixels.
    `tile` bounds the grids' top left cells (left, top, right, bottom), and the tiles of a level
    together give what it gives whole. A window may pass the image's edge by `overhang` of its side.
    """
    height, width = layout[0, 1], layout[0, 2]
    # Centred cells make the mirror image's windows the mirrors of these.
    origin_x, origin_y = width % cell / 2, height % cell / 2
    spans = np.empty((len(active), 4), np.int64)
    left = top = 1 << 30
    right = bottom = -left
    most = 0
    for index, template in enumerate(active):
        columns, rows = grids[template, 0], grids[template, 1]
        x0, x1 = _places(
            width, origin_x, cell, columns, windows[template, 0], overhang, tile[0], tile[2]
        )
        y0, y1 = _places(
            height, origin_y, cell, rows, windows[template, 1], overhang, tile[1], tile[3]
        )
        spans[index, 0], spans[index, 1], spans[index, 2], spans[index, 3] = x0, y0, x1, y1
        left, right = min(left, x0), max(right, x1 + columns - 1)
        top, bottom = min(top, y0), max(bottom, y1 + rows - 1)
        most += (x1 - x0 + 1) // 2 * ((y1 - y0 + 1) // 2) + 1

    stride = (right - left) * LANES
    c1 = aligned_zeros((bottom - top) * stride + _BLOCK * LANES)
    corner = origin_x + left * cell, origin_y + top * cell
    write_c1(pixels, layout, corner, (cell, cell), bottom - top, right - left, constants, c1)

    peaks = np.empty((most, 10), np.float32)
    count = 0
    for index, template in enumerate(active):
        x0, y0, x1, y1 = spans[index, 0], spans[index, 1], spans[index, 2], spans[index, 3]
        columns, rows = grids[template, 0], grids[template, 1]
        cells = c1[(y0 - top) * stride + (x0 - left) * LANES :]
        scores = _slide(cells, stride, weights[template, 0], rows, columns, y1 - y0, x1 - x0)
        floor = thresholds[template] - biases[template, 0]
        best = np.float32(-np.inf)
        runner_up = -1
        for y in range(max(y0, tile[1]) - y0, min(y1, tile[3]) - y0):
            for x in range(max(x0, tile[0]) - x0, min(x1, tile[2]) - x0):
                score = scores[y + 1, x + 1]
                if (score < floor and score <= best) or not _is_peak(scores, y + 1, x + 1):
                    continue
                patch = cells[y * stride + x * LANES :]
                if _dot(patch, stride, patch, stride, rows, columns) == 0:  # blank
                    continue
                best = max(best, score)
                slot = count
                if score < floor:
                    slot = runner_up = count if runner_up < 0 else runner_up
                count = max(count, slot + 1)
                peak = peaks[slot]
                for axis, middle in enumerate((x0 + x + columns / 2, y0 + y + rows / 2)):
                    start = origin_y if axis else origin_x
                    peak[axis] = start + (middle - windows[template, axis] / 2) * cell
                    peak[axis + 2] = start + (middle + windows[template, axis] / 2) * cell
                for output in range(1, BOX_OUTPUTS):
                    taps = weights[template, output]
                    delta = _dot(patch, stride, taps, columns * LANES, rows, columns)
                    peak[3 + output] = delta + biases[template, output]
                peak[SCORE], peak[TEMPLATE] = score + biases[template, 0], template
    return peaks[:count]


@inline
def _places(
    length: int,
    origin: float,
    cell: float,
    grid: int,
    window: float,
    overhang: float,
    start: int,
    end: int,
) -> tuple[int, int]:
    """The range of a grid's first cell on one axis: the tile's, and one more for the peak test."""
    slack = overhang * window + 0.5
    first = math.ceil(-origin / cell - slack - (grid - window) / 2)
    last = math.floor((length - origin) / cell + slack - (grid + window) / 2)
    first = max(first, start - 1)
    return first, max(min(last + 1, end + 1), first)


@kernel
def _slide(
    c1: Array, stride: int, taps: Array, rows: int, columns: int, down: int, across: int
) -> Array:
    """The template's response at (down, across) places, in a border of −∞."""
    scores = np.full((down + 2, across + 1 + _BLOCK), -np.inf, np.float32)
    for y in range(down):
        out = scores[y + 1, 1:]
        for x in range(0, across, _BLOCK):
            a = b = c = d = e = f = splat(0)
            for row in range(rows):
                at = (y + row) * stride + x * LANES
                for tap in range(row * columns * LANES, (row + 1) * columns * LANES, LANES):
                    weight = load(taps, tap)
                    a += weight * load(c1, at)
                    b += weight * load(c1, at + LANES)
                    c += weight * load(c1, at + 2 * LANES)
                    d += weight * load(c1, at + 3 * LANES)
                    e += weight * load(c1, at + 4 * LANES)
                    f += weight * load(c1, at + 5 * LANES)
                    at += LANES
            out[x], out[x + 1], out[x + 2] = reduce_add(a), reduce_add(b), reduce_add(c)
            out[x + 3], out[x + 4], out[x + 5] = reduce_add(d), reduce_add(e), reduce_add(f)
        out[across] = -np.inf
    return scores


@inline
def _is_peak(scores: Array, y: int, x: int) -> bool:
    """Of equal neighbours, the first wins."""
    earlier = max(scores[y - 1, x - 1], scores[y - 1, x], scores[y - 1, x + 1], scores[y, x - 1])
    later = max(scores[y, x + 1], scores[y + 1, x - 1], scores[y + 1, x], scores[y + 1, x + 1])
    return bool(earlier < scores[y, x] >= later)


@inline
def _dot(a: Array, a_stride: int, b: Array, b_stride: int, rows: int, columns: int) -> float:
    whole = splat(0)
    for row in range(rows):
        part = splat(0)
        for at in range(0, columns * LANES, LANES):
            part += load(a, row * a_stride + at) * load(b, row * b_stride + at)
        whole += part
    return float(reduce_add(whole))
