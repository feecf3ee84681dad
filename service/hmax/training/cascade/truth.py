"""What each stage should answer in one view."""

from typing import NamedTuple

import numpy as np

from hmax import boxes as geometry
from hmax.models.cascade.dictionary.proposals import CELL
from hmax.training.cascade.plan import Plan
from hmax.training.cascade.views import View
from hmax.training.data.cells import nearest_boxes
from hmax.types import Array, Floats, Indices, Integers, Mask

_MOSTLY_SEEN, _BARELY_SEEN = 0.6, 0.25  # shares of an object in the view
_SAME_OBJECT = 0.7  # the IoU of two labels' boxes
_NEAR_IOU, _RIGHT_IOU = 0.3, 0.75  # between them a crop's target rises from 0 to 1


class Cells(NamedTuple):
    """A map's cells, row by row.

    Attributes:
        nearest, distances: As `nearest_boxes` gives them.
        is_unsure: It is neither on an object to learn, nor background.
        weights: Its share in learning its object.
    """

    columns: int
    nearest: Integers
    distances: Array
    is_object: Mask
    is_unsure: Mask
    weights: Floats


class Truth:
    """A view's boxes, and what each teaches.

    Attributes:
        seen: The boxes, cut to the view.
        is_learned: The first stage should find it in this view.
        is_unsure: It need not, but would not be wrong to.
        unknown: (labels,) NaN for one that the image does not annotate, and otherwise 0.
    """

    def __init__(self, view: View, plan: Plan) -> None:
        sample, spec = view.image.sample, plan.cells
        self.view, self.seen = view, geometry.clip(view.boxes, view.width, view.height)
        self._has_label = np.array(sample.labels, str)[:, None] == np.array(plan.labels)
        self._ignored = sample.ignored
        self.is_labelled: Mask = self._has_label.any(axis=1) & ~sample.ignored
        self.unknown = np.array(
            [0 if label in sample.annotated else np.nan for label in plan.labels]
        )
        share = geometry.areas(self.seen) / np.maximum(geometry.areas(view.boxes), 1e-9)
        extents = spec.extents(geometry.wh(view.boxes))
        fits = (0.5 * spec.least_size <= extents) & (extents <= 1.15 * spec.largest_size)
        self.is_learned: Mask = self.is_labelled & fits & (share > _MOSTLY_SEEN)
        is_near = (share > _BARELY_SEEN) & (extents < 1.5 * spec.largest_size)
        self.is_unsure: Mask = self.is_labelled & is_near & ~self.is_learned
        self.seen[share == 0] = -1000

    def cells(self, rows: int, columns: int) -> Cells:
        nearest, distances = nearest_boxes(self.seen, rows, columns)
        is_learned, is_unsure = (
            np.append(mask, False)[nearest] for mask in (self.is_learned, self.is_unsure)
        )
        is_object = is_learned & (distances < 1)
        closeness = np.exp(-(distances**2)) * is_object
        # An object of many cells counts for more than one of few, but not in proportion.
        weights = closeness / np.sqrt(np.bincount(nearest + 1, closeness)[nearest + 1] + 1e-6)
        return Cells(columns, nearest, distances, is_object, is_unsure & (distances < 1.5), weights)

    def cell_targets(self, cells: Cells, chosen: Indices) -> tuple[Array, Array]:
        """The chosen cells' scores, and their distances to their objects' sides or else NaN."""
        row, column = np.divmod(chosen, cells.columns)
        centres = (np.column_stack([column, row]) + 0.5) * CELL
        scores = self._unknown_at(np.hstack([centres - 1, centres + 1]))
        boxes, on = np.full((len(chosen), 4), np.nan, np.float32), cells.is_object[chosen]
        objects = self.seen[cells.nearest[chosen[on]]]
        boxes[on] = (objects - np.tile(centres[on], 2)) * [-1, -1, 1, 1]
        scores[on] = np.where(self._overlaps(objects, self.seen) > _SAME_OBJECT, 1, self.unknown)
        return scores, boxes

    def crop_targets(self, boxes: Floats) -> tuple[Array, Array]:
        """The boxes' scores, and the deltas to their objects or else NaN."""
        overlaps = self._overlaps(boxes, self.view.boxes)
        scores = ((overlaps - _NEAR_IOU) / (_RIGHT_IOU - _NEAR_IOU)).clip(0, 1)
        scores = np.where(overlaps < 0.5, scores + self._unknown_at(boxes), scores)
        deltas, on = np.full((len(boxes), 4), np.nan, np.float32), overlaps.max(axis=1) > _NEAR_IOU
        if on.any():
            objects = self.view.boxes[self.is_labelled]
            nearest = objects[geometry.iou(boxes[on], objects).argmax(axis=1)]
            deltas[on] = geometry.encode_deltas(boxes[on], nearest)
        return scores, deltas

    def _overlaps(self, boxes: Floats, objects: Floats) -> Array:
        """(boxes, labels) the best IoU with an object of each label."""
        best = np.zeros((len(self.unknown), len(boxes)), np.float32)
        places, labels = np.nonzero(self._has_label & ~self._ignored[:, None])
        np.maximum.at(best, labels, geometry.iou(objects[places], boxes))
        return best.T

    def _unknown_at(self, boxes: Floats) -> Array:
        """(boxes, labels) `unknown`, with NaN also on a label's ignored boxes."""
        scores = np.tile(self.unknown.astype(np.float32), (len(boxes), 1))
        if self._ignored.any():
            ignored = self.view.boxes[self._ignored]
            is_on = (geometry.ioa(boxes, ignored) > 0.5) | (geometry.iou(boxes, ignored) > 0.25)
            scores[is_on @ self._has_label[self._ignored]] = np.nan
        return scores
