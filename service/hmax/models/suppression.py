"""One detection for each object, out of the many windows that respond to it."""

import math

import numpy as np
from numpy.typing import NDArray

from hmax.boxes import Boxes, Floats
from hmax.features.jit import inline, kernel

Indices = NDArray[np.intp]

_NEVER = 2.0  # no overlap is above 1
_VOTE_SHARPNESS = 3.0


def suppress_overlaps(
    boxes: Floats, scores: Floats, *, iou: float, cover: float = _NEVER, limit: int | None = None
) -> Indices:
    """The boxes to keep, best first, up to `limit`.

    A box goes if its IoU with a better one is above `iou`, or if more than `cover` of the smaller
    of the two lies in the other. The first rule lets neighbours overlap; the second settles the
    scale, as a part and its whole have a low IoU.
    """
    return _suppress(boxes, scores, (float(iou), float(cover), 0.0, 0.0), limit)


def suppress_neighbours(boxes: Floats, scores: Floats, *, across: float, down: float) -> Indices:
    """The boxes to keep, best first, by Mutch and Lowe's neighbourhood suppression.

    A box goes if its centre is within `across` of its own width and `down` of its own height
    from a better one's, whatever the scale of that one.
    """
    return _suppress(boxes, scores, (_NEVER, _NEVER, float(across), float(down)), None)


def vote(boxes: Floats, scores: Floats, kept: Indices, iou: float) -> Boxes:
    """Each kept box as the mean of those with at least this IoU with it, weighted by score."""
    return _vote(np.asarray(boxes, np.float32), np.asarray(scores, np.float32), kept, iou)


def _suppress(
    boxes: Floats, scores: Floats, rule: tuple[float, float, float, float], limit: int | None
) -> Indices:
    order = np.argsort(-scores, kind="stable")
    ranked = boxes[order].astype(np.float32, copy=False)
    return order[_greedy(ranked, *rule, len(order) if limit is None else limit)]


@kernel
def _greedy(
    boxes: Floats, iou: float, cover: float, across: float, down: float, limit: int
) -> Indices:
    kept = np.empty(min(limit, len(boxes)), np.intp)
    corners = np.empty((4, len(kept)), np.float32)
    count = 0
    for index in range(len(boxes)):
        if count == len(kept):
            break
        box = boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3]
        reach_x = np.float32(2 * across * (box[2] - box[0]))
        reach_y = np.float32(2 * down * (box[3] - box[1]))
        clashes = 0
        for at in range(count):  # no early exit, so that it vectorises
            other = corners[0, at], corners[1, at], corners[2, at], corners[3, at]
            shared, union, smaller = _overlap(box, other)
            is_near = (abs(box[0] + box[2] - other[0] - other[2]) < reach_x) & (
                abs(box[1] + box[3] - other[1] - other[3]) < reach_y
            )
            is_same = (shared > np.float32(iou) * union) | (shared > np.float32(cover) * smaller)
            clashes += is_near | is_same
        if clashes == 0:
            kept[count] = index
            for side in range(4):
                corners[side, count] = box[side]
            count += 1
    return kept[:count]


@kernel
def _vote(boxes: Floats, scores: Floats, kept: Indices, iou: float) -> Boxes:
    voted = np.zeros((len(kept), 4), np.float32)
    for slot, index in enumerate(kept):
        box = boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3]
        weights = 0.0
        for at in range(len(boxes)):
            shared, union, _ = _overlap(
                box, (boxes[at, 0], boxes[at, 1], boxes[at, 2], boxes[at, 3])
            )
            if shared >= iou * union:
                weight = math.exp(_VOTE_SHARPNESS * min(scores[at] - scores[index], 0))
                weights += weight
                for side in range(4):
                    voted[slot, side] += weight * boxes[at, side]
        for side in range(4):
            voted[slot, side] /= weights
    return voted


@inline
def _overlap(a: tuple[float, ...], b: tuple[float, ...]) -> tuple[float, float, float]:
    """The area that two boxes share, that of their union, and that of the smaller."""
    nothing = a[0] - a[0]
    width = max(min(a[2], b[2]) - max(a[0], b[0]), nothing)
    shared = width * max(min(a[3], b[3]) - max(a[1], b[1]), nothing)
    first, second = (a[2] - a[0]) * (a[3] - a[1]), (b[2] - b[0]) * (b[3] - b[1])
    return shared, first + second - shared, min(first, second)
