"""From one view to rows for both heads: its objects, and the background that is hardest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hmax import boxes as geometry
from hmax.features.dictionary.layers import Map
from hmax.features.dictionary.network import Network
from hmax.features.dictionary.resampling import crop_transforms
from hmax.models.cascade.dictionary.proposals import BOX_OUTPUTS, OUTPUT_UNIT, decode_cells
from hmax.models.nms import nms
from hmax.training.cascade.heads import LOGIT_A_SCORE, crop_rows
from hmax.training.cascade.plan import Plan
from hmax.training.cascade.rows import Rows
from hmax.training.cascade.truth import Truth
from hmax.training.cascade.views import View, occluded, relit
from hmax.training.data.sampling import round_at_random
from hmax.types import Boxes, Floats

_EASY_CELLS = 0.06  # the share of the background that is kept whatever its score
_HARD_CELLS = 8  # adds to that share, times a power of the cell's chance of being an object
_NEAR_CROPS, _PROPOSED_CROPS = 0.55, 1.05  # at most, for each of `crops_a_view`
_LOWEST_PROPOSAL = -1.3
_JITTER = 0.2 * np.array([0.7, 0.7, 1.2, 1.2])
_PARTS = 0.1  # of the crops near objects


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
        truth = Truth(view, self.plan)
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
        truth: Truth,
        scene: int,
        rng: np.random.Generator,
    ) -> Rows:
        rows, columns, _ = maps[0].shape
        cells = truth.cells(rows, columns)
        chances = np.full(rows * columns, _EASY_CELLS if self.has_head else 3 * _EASY_CELLS)
        if outputs is not None:
            best = (
                outputs[..., BOX_OUTPUTS : BOX_OUTPUTS + len(self.plan.labels)].max(axis=2).ravel()
            )
            chances += (
                _HARD_CELLS
                * (1 + np.exp(-LOGIT_A_SCORE / OUTPUT_UNIT * best.astype(float))) ** -1.5
            )
        chances[(cells.distances < 2) & ~cells.is_object] += 0.1
        chances = np.where(cells.is_object, 3 * cells.weights, chances).clip(max=1)
        chances[cells.is_unsure] = 0
        kept = np.flatnonzero(rng.random(len(chances)) < chances)

        row, column = np.divmod(kept, columns)
        steps = [self.cell_network.octaves[at] - 3 for at in self.cell_network.outputs]
        features = np.hstack(
            [each[row >> step, column >> step] for each, step in zip(maps, steps, strict=False)]
        )
        scores, boxes = truth.cell_targets(cells, kept)
        shares = np.where(cells.is_object, cells.weights, 1)[kept] / chances[kept]
        return Rows(
            features,
            scores.astype(np.float16),
            boxes,
            shares.astype(np.float32),
            np.full(len(kept), scene),
        )

    def _near_objects(self, truth: Truth, label: str | None, rng: np.random.Generator) -> Boxes:
        """Half are of the label that the view is for, so that a rare one gets its share."""
        if not truth.is_learned.any():
            return np.empty((0, 4), np.float32)
        own = truth.is_learned & truth.view.image.sample.has_label(label or "")
        weights = truth.is_learned / truth.is_learned.sum() + own / max(own.sum(), 1)
        count = round_at_random(_NEAR_CROPS * self.crops_a_view, rng)
        objects = rng.choice(truth.seen, count, p=weights / weights.sum())
        return boxes_near(objects, self.plan.stretch, rng)

    def _proposed(self, outputs: Map | None, truth: Truth, rng: np.random.Generator) -> Boxes:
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

    def _crops(self, boxes: Boxes, truth: Truth, scene: int, rng: np.random.Generator) -> Rows:
        spec, view = self.plan.crops, truth.view
        backs = view.back[:, :2] @ crop_transforms(spec.areas(boxes), spec.side)
        backs[:, :, 2] += view.back[:, 2]
        whole = np.array([[0, 0, spec.side, spec.side]])
        crops = [view.image.octaves.warp(back, spec.side, spec.side) for back in backs]
        crops = [relit(occluded(crop, whole, rng), rng) for crop in crops]
        features = crop_rows(self.crop_network.run(np.stack(crops)))
        scores, deltas = truth.crop_targets(boxes)
        return Rows(
            features,
            scores.astype(np.float16),
            deltas,
            np.ones(len(boxes), np.float32),
            np.full(len(boxes), scene),
        )


def boxes_near(objects: Floats, stretch: float, rng: np.random.Generator) -> Boxes:
    """One for each object, as far off as a proposal may be. `stretch` is `Plan.stretch`."""
    count = len(objects)
    deltas = rng.normal(0, rng.uniform(0.2, 1.3, (count, 1)) * _JITTER)
    # Some are only a part of the object, which the first stage may take for a whole one.
    is_part = rng.random(count) < _PARTS
    shares = rng.uniform(0.35, 0.75, (count, 1)) ** rng.uniform(0.3, 1.3, (count, 2))
    parts = np.hstack([(1 - shares) * rng.uniform(-0.6, 0.6, (count, 2)), np.log(shares)])
    deltas[is_part] = parts[is_part]
    deltas[:, 3] += (1 - stretch) * (deltas[:, 2] - deltas[:, 3])
    return geometry.decode_deltas(objects, deltas)
