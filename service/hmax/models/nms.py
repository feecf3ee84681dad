"""Non-maximum suppression: one detection for each object, of the many windows that respond."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from hmax.kernels.jit import inline, kernel
from hmax.records import Spec
from hmax.types import Array, Boxes, Floats, Indices

_Share = Annotated[float, Field(ge=0, le=1)]


class SoftNmsSpec(Spec):
    """
    Attributes:
        decay_iou: As a box's IoU with a better one crosses this range, its score falls to `floor`.
        decay_ioa: Likewise for the share of it that lies in the better one.
        vote_iou: The boxes with this IoU vote on a box's place.
        vote_sharpness: A vote's weight is exp(this × score).
    """

    decay_iou: tuple[_Share, _Share] = (0.17, 0.47)
    decay_ioa: tuple[_Share, _Share] = (0.55, 0.95)
    floor: float = -1
    vote_iou: float = Field(default=0.5, ge=0, le=0.99)
    vote_sharpness: float = Field(default=3, ge=0)


def nms(
    boxes: Floats, scores: Floats, *, iou: float, ioa: float = 2, limit: int | None = None
) -> Indices:
    """Greedy NMS: the boxes to keep, best first, up to `limit`.

    A box goes if its IoU with a better one is above `iou`, or if more than `ioa` of it lies in one.
    """
    order = np.argsort(-scores, kind="stable")
    ranked = boxes[order].astype(np.float32, copy=False)
    return order[_greedy(ranked, float(iou), float(ioa), len(order) if limit is None else limit)]


def soft_nms(boxes: Floats, scores: Floats, spec: SoftNmsSpec) -> tuple[Boxes, Array]:
    """Soft-NMS (Bodla et al., 2017) with box voting (Gidaris and Komodakis, 2015), best first.

    Unlike theirs, a score decays once, by its worst overlap, and a box past either range goes. So
    two cars that overlap are both kept, and a part loses to its whole.
    """
    kept = nms(boxes, scores, iou=spec.decay_iou[1], ioa=spec.decay_ioa[1])
    voted, decayed = decay_and_vote(boxes, scores, kept, spec)
    order = np.argsort(-decayed, kind="stable")
    return voted[order], decayed[order]


def decay_and_vote(
    boxes: Floats, scores: Floats, kept: Indices, spec: SoftNmsSpec
) -> tuple[Boxes, Array]:
    """The second half of `soft_nms`: the boxes and scores of those that greedy NMS kept."""
    return _decay_and_vote(
        np.asarray(boxes, np.float32),
        np.asarray(scores, np.float32),
        kept,
        (*spec.decay_iou, *spec.decay_ioa, spec.floor, spec.vote_iou, spec.vote_sharpness),
    )


@kernel
def _greedy(boxes: Floats, iou: float, ioa: float, limit: int) -> Indices:
    kept = np.empty(min(limit, len(boxes)), np.intp)
    corners = np.empty((4, len(kept)), np.float32)
    count = 0
    for index in range(len(boxes)):
        if count == len(kept):
            break
        box = boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3]
        clashes = np.int64(0)
        for at in range(count):  # no early exit, so that it vectorises
            other = corners[0, at], corners[1, at], corners[2, at], corners[3, at]
            shared, union, area = _overlap(box, other)
            clashes += (shared > np.float32(iou) * union) | (shared > np.float32(ioa) * area)
        if clashes == 0:
            kept[count] = index
            for side in range(4):
                corners[side, count] = box[side]
            count += 1
    return kept[:count]


@kernel
def _decay_and_vote(
    boxes: Floats, scores: Floats, kept: Indices, spec: tuple[float, ...]
) -> tuple[Boxes, Array]:
    low_iou, high_iou, low_ioa, high_ioa, floor, vote_iou, sharpness = spec
    voted, decayed = np.zeros((len(kept), 4), np.float32), np.empty(len(kept), np.float32)
    is_kept, touches = np.zeros(len(boxes), np.bool_), np.empty(len(boxes), np.bool_)
    sides = np.empty((4, len(boxes)), np.float32)
    for at, side in np.ndindex(len(boxes), 4):
        sides[side, at] = boxes[at, side]
    lefts, tops, rights, bottoms = sides[0], sides[1], sides[2], sides[3]
    for slot, index in enumerate(kept):
        box = boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3]
        score = scores[index]
        weights = decay = 0.0
        for at in range(len(boxes)):  # apart, so that it vectorises
            across = (lefts[at] < box[2]) & (rights[at] > box[0])
            touches[at] = across & (tops[at] < box[3]) & (bottoms[at] > box[1])
        for at in range(len(boxes)):
            if not touches[at]:
                continue
            other = boxes[at, 0], boxes[at, 1], boxes[at, 2], boxes[at, 3]
            shared, union, area = _overlap(box, other)
            if shared == 0:
                continue
            if is_kept[at]:
                by_iou = _share_of(shared / union, low_iou, high_iou)
                decay = max(decay, by_iou, _share_of(shared / area, low_ioa, high_ioa))
            elif shared >= vote_iou * union:
                weight = math.exp(sharpness * min(scores[at] - score, 0))
                weights += weight
                for side in range(4):
                    voted[slot, side] += weight * other[side]
        for side in range(4):
            voted[slot, side] /= weights
        decayed[slot] = score - decay * max(score - floor, 0)
        is_kept[index] = True
    return voted, decayed


@inline
def _share_of(value: float, low: float, high: float) -> float:
    return (value - low) / max(high - low, 1e-6)


@inline
def _overlap(a: tuple[float, ...], b: tuple[float, ...]) -> tuple[float, float, float]:
    """The area that two boxes share, that of their union, and that of the first."""
    nothing = a[0] - a[0]
    width = max(min(a[2], b[2]) - max(a[0], b[0]), nothing)
    shared = width * max(min(a[3], b[3]) - max(a[1], b[1]), nothing)
    first, second = (a[2] - a[0]) * (a[3] - a[1]), (b[2] - b[0]) * (b[3] - b[1])
    return shared, first + second - shared, first
