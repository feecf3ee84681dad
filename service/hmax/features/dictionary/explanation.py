"""Explanations from the dictionary: C1 as oriented edges, and the parts that a score rests on."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from hmax import boxes as geometry
from hmax.features.dictionary.network import COLOURS, Layer, Network
from hmax.features.dictionary.resampling import Octaves
from hmax.features.explanation import Explanation, Match
from hmax.types import Array, Floats, Pixels

_C1, C1_STEP = 2, 4  # the map, and the pixels from one of its cells to the next
_ANGLES = np.arange(8) * np.pi / 8  # along the edge
_PERIOD = 5  # of the gratings that S1's tuning is measured with, in pixels
_MOST_CELLS = 160  # on the longer side of the image
_PART, _MATCHES = 16, 12


def explain_by_occlusion(
    layers: Sequence[Layer],
    image: Octaves,
    area: Floats,
    side: int,
    score: Callable[[Pixels], Array],
) -> Explanation:
    """A part's contribution is the score that the crop loses when that part is made flat."""
    (crop,), cell = image.crops(area[None], side), geometry.wh(area) / side
    corners = (np.argwhere(np.ones((2 * side // _PART - 1,) * 2)) * _PART // 2).tolist()
    crops = np.stack([crop] * (len(corners) + 1))
    for one, (x, y) in zip(crops, corners, strict=False):
        part = one[y : y + _PART, x : x + _PART]
        part[...] = part.mean(axis=(0, 1))
    scores, edges = score(crops), orientations(layers, crop)
    losses, places = scores[-1] - scores[:-1], np.array(corners)
    matches = []
    while len(matches) < _MATCHES and losses.max() > 0:
        x, y = best = places[losses.argmax()]
        left, top, right, bottom = (np.tile(area[:2], 2) + np.tile(cell, 2) * [*best, *best + _PART]).tolist()
        cells = np.s_[y // C1_STEP : (y + _PART) // C1_STEP, x // C1_STEP : (x + _PART) // C1_STEP]
        matches.append(Match((left, top, right, bottom), float(losses.max()), edges[cells]))
        losses[(np.abs(places - best) < _PART).all(axis=1)] = 0  # one for each place
    return dictionary_explanation(layers, image, C1_STEP * math.sqrt(cell.prod()), matches)


def dictionary_explanation(
    layers: Sequence[Layer], image: Octaves, cell: float, matches: Sequence[Match]
) -> Explanation:
    """The matches over C1 of the whole image, with cells of about `cell` image pixels."""
    size = max(cell, max(image.width, image.height) / _MOST_CELLS)
    width, height = (C1_STEP * math.ceil(side / size) for side in (image.width, image.height))
    whole = image.warp(np.eye(2, 3) * size / C1_STEP, width, height, extend=True)
    return Explanation(orientations(layers, whole), tuple(_ANGLES.tolist()), size, tuple(matches))


def orientations(layers: Sequence[Layer], pixels: Pixels) -> Array:
    """(rows, columns, 8) C1, with each S1 filter counted at the angles that it prefers."""
    side = layers[0].spec.side
    filters = layers[0].weights.reshape(side, side, COLOURS, -1).sum(axis=2, dtype=float)
    y, x = np.indices((side, side))[..., None]
    gratings = np.exp(2j * np.pi * (y * np.cos(_ANGLES) - x * np.sin(_ANGLES)) / _PERIOD)
    tuning = np.abs(np.einsum("yxf,yxa->fa", filters - filters.mean(axis=(0, 1)), gratings)) ** 2
    # A filter of brightness or colour answers to a flat patch too.
    is_edge = np.abs(filters.sum(axis=(0, 1))) < 0.3 * np.abs(filters).sum(axis=(0, 1))
    tuning = (tuning / tuning.max(axis=1, keepdims=True).clip(1e-9)) ** 2 * is_edge[:, None]
    padded = np.pad(pixels, [(C1_STEP, C1_STEP)] * 2 + [(0, 0)] * (pixels.ndim - 2), "edge")
    c1 = Network(layers[:_C1], [_C1]).run(padded[None])[0][0, 1:-1, 1:-1].astype(float)
    energy = (c1 - np.median(c1, axis=(0, 1))).clip(0) @ (tuning / tuning.sum(axis=0).clip(1e-9))
    return np.asarray(energy - energy.min(axis=2, keepdims=True), np.float32)
