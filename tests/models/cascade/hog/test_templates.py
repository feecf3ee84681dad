import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hmax.features.hog.c1 import HogSpec, hog_c1
from hmax.features.pyramid import build_pyramid
from hmax.models.cascade.hog.templates import (
    DELTAS,
    SCORE,
    TEMPLATE,
    WINDOW,
    Templates,
    find_peaks,
)

SPEC = HogSpec(step=8)
WHOLE = (-1000, -1000, 1000, 1000)
seeded = settings(max_examples=10, derandomize=True, deadline=None)
sides = st.integers(50, 170)


def set_up(seed, height, width):
    rng = np.random.default_rng(seed)
    grids = np.array([[7, 3], [4, 5]])
    weights = rng.normal(0, 1, (2, 5, 21 * 16)).astype(np.float32)
    biases = rng.normal(0, 1, (2, 5)).astype(np.float32)
    templates = Templates(grids, grids - 0.7, weights, biases)
    return build_pyramid(rng.integers(0, 256, (height, width), np.uint8)), templates


def peaks(pyramid, templates, cell, tile=WHOLE, threshold=-1e9):
    thresholds = np.full(2, threshold, np.float32)
    return find_peaks(
        *pyramid, cell, tile, np.arange(2), thresholds, *templates, SPEC.constants, 0.2
    )


def ordered(rows):
    return rows[np.argsort(rows[:, SCORE])]


@seeded
@given(st.integers(0, 1000), sides, sides, st.floats(5, 11))
def test_peaks_are_the_local_maxima_of_every_window_scored_alone(seed, height, width, cell):
    pyramid, templates = set_up(seed, height, width)
    expected = []
    for index, (grid, window, weights, biases) in enumerate(zip(*templates, strict=True)):
        centres = []
        for length, cells, side in zip((width, height), grid, window * cell, strict=True):
            every = length % cell / 2 + (np.arange(-20, 60) + cells / 2) * cell
            overhang = side / 2 - np.minimum(every, length - every)
            centres.append(every[overhang <= 0.2 * side + cell / 2])
        middles = np.stack(np.meshgrid(*centres), axis=-1)
        areas = np.dstack([middles - grid * cell / 2, middles + grid * cell / 2]).reshape(-1, 4)
        maps = hog_c1(pyramid, areas, *grid[::-1], SPEC).reshape(*middles.shape[:2], -1)
        outputs = maps @ weights[:, : maps.shape[2]].T + biases
        padded = np.pad(outputs[..., 0], 1, constant_values=-np.inf)
        highest = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).max(axis=(2, 3))
        for at in zip(*np.nonzero(outputs[..., 0] == highest), strict=True):
            row = np.empty(10)
            row[WINDOW] = np.r_[middles[at] - window * cell / 2, middles[at] + window * cell / 2]
            row[SCORE], row[DELTAS], row[TEMPLATE] = outputs[at][0], outputs[at][1:], index
            expected.append(row)
    found = peaks(pyramid, templates, cell)
    np.testing.assert_allclose(ordered(found), ordered(np.array(expected)), atol=0.01)


@seeded
@given(st.integers(0, 1000), sides, sides, st.integers(0, 12), st.integers(0, 12))
def test_tiles_together_give_what_the_whole_level_gives(seed, height, width, x, y):
    pyramid, templates = set_up(seed, height, width)
    tiles = [(-1000, -1000, x, y), (x, -1000, 1000, y), (-1000, y, x, 1000), (x, y, 1000, 1000)]
    parts = np.concatenate([peaks(pyramid, templates, 7.0, tile) for tile in tiles])
    np.testing.assert_allclose(ordered(parts), ordered(peaks(pyramid, templates, 7.0)), atol=1e-3)


def test_below_the_threshold_only_the_best_of_each_template_is_given():
    pyramid, templates = set_up(0, 120, 160)
    every = peaks(pyramid, templates, 8.0)
    best = [every[every[:, TEMPLATE] == index, SCORE].max() for index in range(2)]
    assert peaks(pyramid, templates, 8.0, threshold=1e9)[:, SCORE].tolist() == best


def test_a_blank_window_is_no_peak():
    _, templates = set_up(0, 1, 1)
    assert len(peaks(build_pyramid(np.full((90, 90), 77, np.uint8)), templates, 6.3)) == 0
