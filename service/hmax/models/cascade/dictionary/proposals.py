"""A first stage in which each cell of the dictionary's top map proposes a box."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Literal, Self

import numpy as np
from pydantic import Field

from hmax import boxes as geometry
from hmax.features.dictionary.layers import Map
from hmax.features.dictionary.network import Network
from hmax.features.dictionary.resampling import Octaves
from hmax.kernels.jit import kernel
from hmax.models.cascade.stages import Proposals, Proposer
from hmax.models.detector import ScalePlan
from hmax.models.nms import SoftNmsSpec, decay_and_vote, nms
from hmax.models.scales import Growth, Scales, SizeRange, pixel_limit
from hmax.records import Spec
from hmax.threads import parallel_map
from hmax.types import Array, Boxes, Floats, Pixels

CELL = 8  # pixels of a level
BOX_OUTPUTS = 4  # of a head, before one for each label
OUTPUT_UNIT = 1024  # a head's output for a real 1

# A cell's distance to a side of its box is REACH · exp(output) − OVERSHOOT pixels, as a cell may
# lie just outside a small box.
REACH, OVERSHOOT, LARGEST_OUTPUT = 24, 6, 3

_ALIGNMENT = 32  # of a tile, to the coarsest map's cells

Span = tuple[int, int, int, int]  # along one axis: a tile's start, its own part's ends, its end


class CellSpec(Spec):
    """Sizes are in a level's pixels, except `min_size`.

    Attributes:
        output: The head's map.
        min_size: The size to search from, unless the caller gives one.
        native_size: A larger smallest size is shrunk to this.
        least_size: A smaller one is enlarged to this, as the head has seen nothing smaller.
        finest_start: The finest level proposes nothing below this share of the smallest size.
        level_start: The levels after it propose nothing smaller.
        largest_size: An image that fits in this, as `extents` measures, is the last level.
        threshold: No cell below this score passes.
        quota: The top k pass. This is k for each square of `level_start` in the finest level.
        spare_squares: Counted besides, so that a small image has a quota too.
        sure: A box above this score passes besides, so that a crowd loses no object.
    """

    output: int
    cell: Literal[8] = 8
    min_size: float = Field(ge=1)
    growth: Growth | None = None
    native_size: float = Field(ge=4, le=1000)
    least_size: float = Field(ge=1, le=1000)
    level_ratio: float = Field(ge=1.2, le=8)
    finest_start: float = Field(ge=0)
    level_start: float = Field(ge=1)
    largest_size: float = Field(ge=32)
    longest_side: float = Field(ge=1, description="In sizes, for `extents`.")
    tile: int = Field(ge=_ALIGNMENT, le=4096)
    tile_margin: int = Field(ge=0, le=512, multiple_of=_ALIGNMENT)
    threshold: float
    quota: float = Field(ge=0)
    spare_squares: float = Field(ge=0)
    sure: float
    nms: SoftNmsSpec

    def extents(self, sides: Floats) -> Floats:
        """The sizes of (..., 2) widths and heights, where a long box counts as larger."""
        sizes = np.sqrt(sides.prod(axis=-1))
        return np.asarray(np.maximum(sizes, sides.max(axis=-1) / self.longest_side))

    def scales(self, width: int, height: int, sizes: SizeRange) -> Scales:
        smallest = max(sizes.start(self.min_size, headroom=2), 1)
        native = min(max(smallest, self.least_size), self.native_size)
        whole = max(math.sqrt(width * height), max(width, height) / self.longest_side)
        top = min(whole, sizes.limits[1] * self.longest_side**0.5) * native / smallest
        count = 1 + max(math.ceil(math.log(top / self.largest_size, self.level_ratio)), 0)
        fits = smallest**2 <= width * height and smallest <= 4 * min(width, height)
        ladder = [smallest * self.level_ratio**level for level in range(count * fits)]
        limit = pixel_limit(width, height, self.least_size / self.min_size)
        return Scales(ladder, native, limit)


@dataclass(frozen=True, eq=False)
class CellProposer(Proposer[Octaves]):
    spec: CellSpec
    network: Network  # whose last output is the head's
    labels: int
    sees_colour: bool
    credit: str  # of the dictionary

    def prepare(self, pixels: Pixels) -> Octaves:
        return Octaves(pixels)

    def with_filters(self, **changes: float) -> Self:
        return replace(self, spec=self.spec.model_copy(update=changes))

    def plan(self, width: int, height: int, sizes: SizeRange) -> ScalePlan:
        return dict.fromkeys(range(self.labels), self.spec.scales(width, height, sizes))

    def propose(self, image: Octaves, plan: ScalePlan, sizes: SizeRange) -> list[Proposals]:
        spec, scales = self.spec, next(iter(plan.values()))
        levels = [
            [
                max(round(side * scales.native_size / size), 1)
                for side in (image.width, image.height)
            ]
            for size in ([] if image.is_blank else scales.sizes)
        ]
        tiles = [  # they depend on the image alone, never on the threads
            (
                image,
                width,
                height,
                across,
                down,
                spec.level_start if level else spec.finest_start * scales.native_size,
            )
            for level, (width, height) in enumerate(levels)
            for across, down in product(self._spans(width), self._spans(height))
        ]
        if not tiles:
            nothing = np.empty((0, 4)), np.empty((0, self.labels)), [-math.inf] * self.labels
            return [Proposals(range(self.labels), *nothing)]
        found = parallel_map(lambda tile: self._scan(*tile), tiles)
        boxes, scores, best = map(np.concatenate, zip(*found, strict=True))
        # Each part of the image has its own quota, or suppression would take quadratic time.
        grid = np.ceil(np.divide(levels[0], spec.tile)).astype(int)
        places = (geometry.centres(boxes) * grid // (image.width, image.height)).clip(0, grid - 1)
        parts = (places @ (1, grid[0])).astype(int)
        squares = spec.spare_squares + math.prod(levels[0]) / spec.level_start**2
        top_k = round(spec.quota * squares / grid.prod())
        passed = parallel_map(
            lambda part: self._select(boxes[parts == part], scores[parts == part], top_k),
            range(grid.prod()),
        )
        boxes, scores = map(np.concatenate, zip(*passed, strict=True))
        margins = (best.max(axis=0) - spec.threshold).tolist()
        return [Proposals(range(self.labels), boxes, scores, margins)]

    def _select(self, boxes: Boxes, scores: Array, top_k: int) -> tuple[Boxes, Array]:
        """The sure boxes and `top_k` more. One that overlaps a better one ranks lower."""
        spec, best = self.spec, scores.max(axis=1)
        limit = 3 * top_k + int(np.count_nonzero(best > spec.sure))
        kept = nms(boxes, best, iou=spec.nms.decay_iou[1], limit=limit)
        voted, ranks = decay_and_vote(boxes, best, kept, spec.nms)
        count = min(
            top_k + np.count_nonzero(ranks > spec.sure), np.count_nonzero(ranks >= spec.threshold)
        )
        passed = np.argsort(-ranks, kind="stable")[:count]
        return voted[passed], scores[kept[passed]]

    def _spans(self, length: int) -> list[Span]:
        count, margin = math.ceil(length / self.spec.tile), self.spec.tile_margin
        cuts = [round(length * part / count / _ALIGNMENT) * _ALIGNMENT for part in range(count)]
        return [
            (max(start - margin, 0), start, end, min(end + margin, length))
            for start, end in pairwise([*cuts, length])
        ]

    def _scan(
        self, image: Octaves, width: int, height: int, across: Span, down: Span, least: float
    ) -> tuple[Boxes, Array, Array]:
        """One tile of a level, as `decode_cells` gives it, with boxes in the image's pixels."""
        (left, *_, right), (top, *_, bottom) = across, down
        x, y = image.width / width, image.height / height
        back = np.array([[x, 0, left * x], [0, y, top * y]])
        outputs = self.network.run(image.warp(back, right - left, bottom - top, True)[None])[-1][0]
        own = (
            slice((start - edge) // CELL, -((edge - end) // CELL))
            for edge, start, end, _ in (down, across)
        )
        boxes, scores, best = decode_cells(
            np.ascontiguousarray(outputs[tuple(own)]),
            (across[1], down[1], width, height),
            self.labels,
            (self.spec.threshold, float(least), self.spec.longest_side),
        )
        return boxes * np.array([x, y, x, y], np.float32), scores, best


@kernel
def decode_cells(
    outputs: Map, place: tuple[int, int, int, int], labels: int, limits: tuple[float, float, float]
) -> tuple[Boxes, Array, Array]:
    """The boxes and scores of the cells that pass, and (1, labels) the best scores of all.

    `place` is where the first cell starts in its level, and the level's width and height.
    `limits` are the threshold, the least extent of a box, and `CellSpec.longest_side`.
    """
    (rows, columns, _), (left, top, width, height) = outputs.shape, place
    threshold, least, longest_side = limits
    boxes = np.empty((rows * columns, 4), np.float32)
    scores = np.empty((rows * columns, labels), np.float32)
    best, count = np.empty((1, labels), np.float32), 0
    for label in range(labels):
        best[0, label] = -np.inf
    for row in range(rows):
        for column in range(columns):
            highest = -np.inf
            for label in range(labels):
                scores[count, label] = score = (
                    outputs[row, column, BOX_OUTPUTS + label] / OUTPUT_UNIT
                )
                highest, best[0, label] = max(highest, score), max(best[0, label], score)
            if highest < threshold:
                continue
            for side in range(4):
                output = min(outputs[row, column, side] / OUTPUT_UNIT, LARGEST_OUTPUT)
                distance = (REACH * math.exp(output) - OVERSHOOT) * (1 if side >= 2 else -1)
                centre = top + (row + 0.5) * CELL if side % 2 else left + (column + 0.5) * CELL
                boxes[count, side] = min(max(centre + distance, 0), height if side % 2 else width)
            wide, tall = boxes[count, 2] - boxes[count, 0], boxes[count, 3] - boxes[count, 1]
            is_large = wide * tall >= least * least or max(wide, tall) >= least * longest_side
            count += is_large and min(wide, tall) > 1
    return boxes[:count].copy(), scores[:count].copy(), best
