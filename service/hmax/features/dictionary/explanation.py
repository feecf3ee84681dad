"""Explanations from the dictionary: the parts that a score rests on, and the edges in them.

A deep prototype has no picture of its own, so a match shows the image's edges at its place.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from hmax import boxes as geometry
from hmax.features.dictionary.resampling import Octaves
from hmax.features.explanation import Explanation, Match
from hmax.features.hog.explanation import edges_in, hog_explanation
from hmax.features.pyramid import Pyramid, build_pyramid
from hmax.images import read_grey
from hmax.types import Array, Floats, Pixels

_C1_STEP = 4  # pixels
_PART, _MATCHES = 16, 12


def explain_by_occlusion(
    image: Octaves, area: Floats, side: int, score: Callable[[Pixels], Array]
) -> Explanation:
    """A part's contribution is the score that the crop loses when that part is made flat."""
    places = np.argwhere(np.ones((2 * side // _PART - 1,) * 2)) * _PART // 2
    crops = image.crops(area[None], side).repeat(len(places) + 1, axis=0)
    for crop, (x, y) in zip(crops, places, strict=False):
        part = crop[y : y + _PART, x : x + _PART]
        part[...] = part.mean(axis=(0, 1))
    scores, shares, contributions = score(crops), list[Floats](), list[float]()
    losses = scores[-1] - scores[:-1]
    while len(shares) < _MATCHES and losses.max() > 0:
        best = places[losses.argmax()]
        shares.append(np.append(best, best + _PART) / side)
        contributions.append(float(losses.max()))
        losses[(np.abs(places - best) < _PART).all(axis=1)] = 0  # one for each place
    return explanation_at(image, area, side, matches_in(image, area, shares, contributions))


def matches_in(
    image: Octaves, area: Floats, shares: Sequence[Floats], contributions: Sequence[float]
) -> list[Match]:
    """`shares` are xyxy boxes, from 0 to 1 across the area."""
    boxes = np.reshape(shares, (-1, 4)) * np.tile(geometry.wh(area), 2) + np.tile(area[:2], 2)
    parts = zip(boxes.tolist(), contributions, edges_in(_grey(image), boxes), strict=True)
    return [Match(tuple(box), contribution, edges) for box, contribution, edges in parts]


def explanation_at(
    image: Octaves, area: Floats, side: int, matches: Sequence[Match]
) -> Explanation:
    """The matches over the whole image's edges, at the scale at which the area has this side."""
    return hog_explanation(_grey(image), _C1_STEP * math.sqrt(geometry.areas(area)) / side, matches)


def _grey(image: Octaves) -> Pyramid:
    return build_pyramid(read_grey(image.pixels))
