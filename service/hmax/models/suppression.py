"""One detection for each object, out of the many windows that respond to it."""

import numpy as np
from numpy.typing import NDArray

from hmax.boxes import Floats
from hmax.features.jit import kernel

Indices = NDArray[np.intp]

_NEVER = 2.0  # no overlap is above 1


def suppress_overlaps(
    boxes: Floats, scores: Floats, *, iou: float, cover: float = _NEVER, limit: int | None = None
) -> Indices:
    """The boxes to keep, best first, up to `limit`.

    A box goes if its IoU with a better one is above `iou`, or if more than `cover` of the smaller
    of the two lies in the other. The first rule lets neighbours overlap; the second settles the
    scale, as a part and its whole have a low IoU.
    """
    return _suppress(boxes, scores, (iou, cover, 0.0, 0.0), limit)


def suppress_neighbours(boxes: Floats, scores: Floats, *, across: float, down: float) -> Indices:
    """The boxes to keep, best first, by Mutch and Lowe's neighbourhood suppression.

    A box goes if its centre is within `across` of its own width and `down` of its own height
    from a better one's, whatever the scale of that one.
    """
    return _suppress(boxes, scores, (_NEVER, _NEVER, across, down), None)


def _suppress(
    boxes: Floats, scores: Floats, rule: tuple[float, float, float, float], limit: int | None
) -> Indices:
    order = np.argsort(-scores, kind="stable")
    ranked = boxes[order].astype(np.float32, copy=False)
    return order[_greedy(ranked, *map(float, rule), len(order) if limit is None else limit)]


@kernel
def _greedy(
    boxes: Floats, iou: float, cover: float, across: float, down: float, limit: int
) -> Indices:
    kept = np.empty(min(limit, len(boxes)), np.intp)
    lefts, tops = np.empty(len(kept), np.float32), np.empty(len(kept), np.float32)
    rights, bottoms = np.empty(len(kept), np.float32), np.empty(len(kept), np.float32)
    count = 0
    for index in range(len(boxes)):
        if count == len(kept):
            break
        left, top, right, bottom = (
            boxes[index, 0],
            boxes[index, 1],
            boxes[index, 2],
            boxes[index, 3],
        )
        area = (right - left) * (bottom - top)
        reach_x = np.float32(2 * across * (right - left))
        reach_y = np.float32(2 * down * (bottom - top))
        clashes = 0
        for other in range(count):  # no early exit, so that it vectorises
            other_area = (rights[other] - lefts[other]) * (bottoms[other] - tops[other])
            shared = max(min(right, rights[other]) - max(left, lefts[other]), np.float32(0)) * max(
                min(bottom, bottoms[other]) - max(top, tops[other]), np.float32(0)
            )
            clashes += (
                (shared > np.float32(iou) * (area + other_area - shared))
                | (shared > np.float32(cover) * min(area, other_area))
                | (
                    (abs(left + right - lefts[other] - rights[other]) < reach_x)
                    & (abs(top + bottom - tops[other] - bottoms[other]) < reach_y)
                )
            )
        if clashes == 0:
            kept[count] = index
            lefts[count], tops[count], rights[count], bottoms[count] = left, top, right, bottom
            count += 1
    return kept[:count]
