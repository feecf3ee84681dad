"""A second stage of S2, C2 and S3 on HOG C1, with prototypes of its own for each label."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import Field

from hmax import boxes as geometry
from hmax.features.explanation import Explanation, Match
from hmax.features.hog.backprop import conv3x3_relu_backward, max_pool_backward
from hmax.features.hog.c1 import HogSpec, hog_c1
from hmax.features.hog.explanation import hog_explanation, hog_pattern
from hmax.features.hog.layers import SIDE, forward
from hmax.features.pyramid import Pyramid
from hmax.models.cascade.stages import ScoringSpec, Verifier
from hmax.models.heads import linear
from hmax.types import Array, Boxes, Floats

_MATCHES = 12


class VerifierSpec(HogSpec, ScoringSpec):
    step: int = Field(default=4, ge=2, le=16)


class RoiGrid(NamedTuple):
    """The grid of cells that a box and its context are resampled to, whatever their shape."""

    columns: int
    rows: int
    context: float  # cells beyond the box on each side

    def areas(self, boxes: Floats) -> Boxes:
        grid = np.array([self.columns, self.rows], np.float32)
        widened = geometry.wh(boxes) * (grid / (grid - 2 * self.context))
        return geometry.from_cxcywh(geometry.centres(boxes), widened)

    def c1(self, pyramid: Pyramid, boxes: Floats, spec: HogSpec) -> Array:
        return hog_c1(pyramid, self.areas(boxes), self.rows, self.columns, spec)


@dataclass(frozen=True, eq=False)
class HogVerifier(Verifier[Pyramid]):
    """One label's prototypes, and a box head on their S3."""

    spec: VerifierSpec
    grid: RoiGrid
    s2_codebook: Array
    s3_codebook: Array
    weights: Array  # (BOX_OUTPUTS, features)
    biases: Array  # (BOX_OUTPUTS,)

    def look(self, image: Pyramid, boxes: Floats, again: bool) -> tuple[Array, Array]:
        s3 = forward(self.grid.c1(image, boxes, self.spec), self.s2_codebook, self.s3_codebook).s3
        outputs = linear(s3.reshape(len(s3), -1), self.weights, self.biases)
        return outputs[:, :1], outputs[:, 1:]

    def explain(self, image: Pyramid, label_id: int, box: Floats) -> Explanation:
        boxes = np.array([box], np.float32)
        grid = self.grid
        s2, c2, s3 = forward(grid.c1(image, boxes, self.spec), self.s2_codebook, self.s3_codebook)
        # Near one input the score is linear in S2, so a response adds itself times its gradient.
        by_s3 = self.weights[0].reshape(s3.shape)
        by_c2 = conv3x3_relu_backward(self.s3_codebook, s3, by_s3)
        added = self.spec.share * (s2 * max_pool_backward(s2, c2, by_c2))[0]

        area = grid.areas(boxes)[0]
        cell = geometry.wh(area) / (grid.columns, grid.rows)
        matches = []
        for _ in range(_MATCHES):
            row, column, prototype = np.unravel_index(added.argmax(), added.shape)
            contribution = float(added[row, column, prototype])
            if contribution <= 0:
                break
            corner = area[:2] + cell * (column, row)
            left, top, right, bottom = np.concatenate([corner, corner + SIDE * cell]).tolist()
            pattern = hog_pattern(self.s2_codebook[:-1, prototype])
            matches.append(Match((left, top, right, bottom), contribution, pattern))
            added[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = (
                0  # one for each place
            )

        return hog_explanation(image, math.sqrt(cell.prod()), matches)
