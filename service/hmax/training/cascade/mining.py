"""From one view to rows for both heads: its objects, and the background that is hardest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hmax import boxes as geometry
from hmax.features.dictionary.layers import Map
from hmax.features.dictionary.network import Network
from hmax.features.dictionary.resampling import crop_transforms
from hmax.models.cascade.dictionary.proposals import BOX_OUTPUTS, CELL, OUTPUT_UNIT, decode_cells
from hmax.models.nms import nms
from hmax.training.cascade.heads import LOGIT_A_SCORE, crop_rows
from hmax.training.cascade.plan import Plan
from hmax.training.cascade.rows import Rows
from hmax.training.cascade.views import View, occluded, relit
from hmax.training.data.cells import nearest_boxes
from hmax.training.data.sampling import round_at_random
from hmax.types import Array, Boxes, Floats, Mask

_MOSTLY_SEEN, _BARELY_SEEN = 0.6, 0.25  # shares of an object in the view
_EASY_CELLS = 0.06  # the share of the background that is kept whatever its score
_HARD_CELLS = 8  # adds to that share, times a power of the cell's chance of being an object
_NEAR_CROPS, _PROPOSED_CROPS = 0.55, 1.05  # at most, for each of `crops_a_view`
_SAME_OBJECT = 0.7  # the IoU of two labels' boxes
_LOWEST_PROPOSAL = -1.3
_JITTER = 0.2 * np.array([0.7, 0.7, 1.2, 1.2])
_PARTS = 0.1  # of the crops near objects
_NEAR_IOU, _RIGHT_IOU = 0.3, 0.75  # between them a crop's target rises from 0 to 1


@dataclass(frozen=True, eq=False)
class Miner:
    """
    Attributes:
        cell_network: Gives the cell head's maps, and last that head's output if there is one.
        crop_network: Gives the crop head's maps.
        crops_a_view: On average.
    """

    plan: Plan
    cell_network: Network
    has_head: bool
    crop_network: Network
    crops_a_view: float

    def mine(
        self, view: View, label: str | None, scene: int, rng: np.random.Generator
    ) -> tuple[Rows, Rows | None]:
        """The rows of cells and of crops. The view was made for an object of `label`."""
        truth = _Truth(view, self.plan)
        pixels = relit(occluded(view.pixels(), truth.seen[truth.is_learned], rng), rng)
        maps = [each[0] for each in self.cell_network.run(pixels[None])]
        outputs = maps.pop() if self.has_head else None
        cells = self._cells(maps, outputs, truth, scene, rng)
        boxes = np.concatenate(
            [self._near_objects(truth, label, rng), self._proposed(outputs, truth, rng)]
        )
        boxes = geometry.clip(boxes, view.width, view.height)
        boxes = boxes[geometry.wh(boxes).min(axis=1) > 2]
        return cells, self._crops(boxes, truth, scene, rng) if len(boxes) else None

    def _cells(
        self,
        maps: Sequence[Map],
        outputs: Map | None,
        truth: "_Truth",
        scene: int,
        rng: np.random.Generator,
    ) -> Rows:
        rows, columns, _ = maps[0].shape
        nearest, distances = nearest_boxes(truth.seen, rows, columns)
        is_learned, is_unsure = (
            np.append(mask, False)[nearest] for mask in (truth.is_learned, truth.is_unsure)
        )
        is_object = is_learned & (distances < 1)
        closeness = np.exp(-(distances**2)) * is_object
        # An object of many cells counts for more than one of few, but not in proportion.
        weights = closeness / np.sqrt(np.bincount(nearest + 1, closeness)[nearest + 1] + 1e-6)
        chances = np.full(len(nearest), _EASY_CELLS if self.has_head else 3 * _EASY_CELLS)
        if outputs is not None:
            best = (
                outputs[..., BOX_OUTPUTS : BOX_OUTPUTS + len(self.plan.labels)].max(axis=2).ravel()
            )
            chances += (
                _HARD_CELLS
                * (1 + np.exp(-LOGIT_A_SCORE / OUTPUT_UNIT * best.astype(float))) ** -1.5
            )
        chances[(distances < 2) & ~is_object] += 0.1
        chances = np.where(is_object, 3 * weights, chances).clip(max=1)
        chances[is_unsure & (distances < 1.5)] = 0
        kept = np.flatnonzero(rng.random(len(chances)) < chances)

        row, column = np.divmod(kept, columns)
        steps = [self.cell_network.octaves[at] - 3 for at in self.cell_network.outputs]
        features = np.hstack(
            [each[row >> step, column >> step] for each, step in zip(maps, steps, strict=False)]
        )
        centres = (np.column_stack([column, row]) + 0.5) * CELL
        scores = truth.unknown_at(np.hstack([centres - 1, centres + 1]))
        boxes, on = np.full((len(kept), 4), np.nan, np.float32), is_object[kept]
        objects = truth.seen[nearest[kept[on]]]
        boxes[on] = (objects - np.tile(centres[on], 2)) * [-1, -1, 1, 1]
        scores[on] = np.where(truth.overlaps(objects, truth.seen) > _SAME_OBJECT, 1, truth.unknown)
        shares = np.where(on, weights[kept], 1) / chances[kept]
        return Rows(
            features,
            scores.astype(np.float16),
            boxes,
            shares.astype(np.float32),
            np.full(len(kept), scene),
        )

    def _near_objects(self, truth: "_Truth", label: str | None, rng: np.random.Generator) -> Boxes:
        """Half are of the label that the view is for, so that a rare one gets its share."""
        if not truth.is_learned.any():
            return np.empty((0, 4), np.float32)
        own = truth.is_learned & truth.view.image.sample.has_label(label or "")
        weights = truth.is_learned / truth.is_learned.sum() + own / max(own.sum(), 1)
        count = round_at_random(_NEAR_CROPS * self.crops_a_view, rng)
        objects = rng.choice(truth.seen, count, p=weights / weights.sum())
        spreads = rng.uniform(0.2, 1.3, (count, 1)) * _JITTER
        deltas = rng.normal(0, spreads)
        # Some are only a part of the object, which the first stage may take for a whole one.
        is_part = rng.random(count) < _PARTS
        shares = rng.uniform(0.35, 0.75, (count, 1)) ** rng.uniform(0.3, 1.3, (count, 2))
        parts = np.hstack([(1 - shares) * rng.uniform(-0.6, 0.6, (count, 2)), np.log(shares)])
        deltas[is_part] = parts[is_part]
        deltas[:, 3] += (1 - self.plan.stretch) * (deltas[:, 2] - deltas[:, 3])
        return geometry.decode_deltas(objects, deltas)

    def _proposed(self, outputs: Map | None, truth: "_Truth", rng: np.random.Generator) -> Boxes:
        """What the first stage would pass on, most of it false."""
        if outputs is None:
            return np.empty((0, 4), np.float32)
        spec, view = self.plan.cells, truth.view
        place, limits = (0, 0, view.width, view.height), (_LOWEST_PROPOSAL, 0.0, spec.longest_side)
        boxes, scores, _ = decode_cells(outputs, place, len(self.plan.labels), limits)
        best = scores.max(axis=1).astype(float)
        kept = nms(boxes, best, iou=spec.nms.decay_iou[1], limit=60)
        is_right = geometry.iou(boxes[kept], truth.seen).max(axis=1, initial=0) > 0.5
        weights = (1 + np.exp(-LOGIT_A_SCORE * best[kept])) ** -0.5 * np.where(is_right, 0.2, 1)
        wanted = _PROPOSED_CROPS * self.crops_a_view
        # A view with many false boxes gives more than its share, and one with few gives less.
        chances = weights * wanted / (weights.sum() + 1)
        return np.asarray(boxes[kept[rng.random(len(kept)) < chances]])

    def _crops(self, boxes: Boxes, truth: "_Truth", scene: int, rng: np.random.Generator) -> Rows:
        spec, view = self.plan.crops, truth.view
        backs = view.back[:, :2] @ crop_transforms(spec.areas(boxes), spec.side)
        backs[:, :, 2] += view.back[:, 2]
        whole = np.array([[0, 0, spec.side, spec.side]])
        crops = [view.image.octaves.warp(back, spec.side, spec.side) for back in backs]
        crops = [relit(occluded(crop, whole, rng), rng) for crop in crops]
        features = crop_rows(self.crop_network.run(np.stack(crops)))

        overlaps = truth.overlaps(boxes, view.boxes)
        scores = ((overlaps - _NEAR_IOU) / (_RIGHT_IOU - _NEAR_IOU)).clip(0, 1)
        scores = np.where(overlaps < 0.5, scores + truth.unknown_at(boxes), scores)
        deltas, on = np.full((len(boxes), 4), np.nan, np.float32), overlaps.max(axis=1) > _NEAR_IOU
        if on.any():
            objects = view.boxes[truth.is_labelled]
            nearest = objects[geometry.iou(boxes[on], objects).argmax(axis=1)]
            deltas[on] = geometry.encode_deltas(boxes[on], nearest)
        return Rows(
            features,
            scores.astype(np.float16),
            deltas,
            np.ones(len(boxes), np.float32),
            np.full(len(boxes), scene),
        )


class _Truth:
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

    def overlaps(self, boxes: Floats, objects: Floats) -> Array:
        """(boxes, labels) the best IoU with an object of each label."""
        best = np.zeros((len(self.unknown), len(boxes)), np.float32)
        places, labels = np.nonzero(self._has_label & ~self._ignored[:, None])
        np.maximum.at(best, labels, geometry.iou(objects[places], boxes))
        return best.T

    def unknown_at(self, boxes: Floats) -> Array:
        """(boxes, labels) `unknown`, with NaN also on a label's ignored boxes."""
        scores = np.tile(self.unknown.astype(np.float32), (len(boxes), 1))
        if self._ignored.any():
            ignored = self.view.boxes[self._ignored]
            is_on = (geometry.ioa(boxes, ignored) > 0.5) | (geometry.iou(boxes, ignored) > 0.25)
            scores[is_on @ self._has_label[self._ignored]] = np.nan
        return scores
