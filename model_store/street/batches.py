"""Batches for each stage: random views of the photos and of drawn pages, with their targets."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmax import boxes as geometry
from hmax.datasets import Sample
from hmax.images import read_rgb
from hmax.models.cascade.dictionary.proposals import CELL, CellProposer
from hmax.models.scales import SizeRange
from hmax.training.cascade.heads import LOGIT_A_SCORE
from hmax.training.cascade.mining import boxes_near
from hmax.training.cascade.plan import Plan
from hmax.training.cascade.truth import Truth
from hmax.training.cascade.views import View, occluded
from hmax.training.data.cache import LabelledImage
from hmax.types import Array, Boxes, Floats, Pixels
from model_store.street.cameras import filmed
from model_store.street.pages import draw_page
from model_store.street.photos import LABELS, Photo
from model_store.street.still_lifes import draw_still_life

Generator = np.random.Generator

# The share of the views, by source and by the label that they are for.
_SHARES = {
    ("streetscenes", "car"): 0.09,
    ("streetscenes", "person"): 0.08,
    ("streetscenes", None): 0.04,
    ("inria", "person"): 0.08,
    ("inria", "bicycle"): 0.02,
    ("inria", None): 0.01,
    ("voc", "car"): 0.13,
    ("voc", "person"): 0.24,
    ("voc", "bicycle"): 0.11,
    ("voc", None): 0.17,
    ("drawn", None): 0.03,
}
_SHAPES = (96, 128, 24), (128, 160, 16), (160, 128, 16), (192, 224, 8), (192, 224, 8)  # and count
_PAGE_SIZE, _STILL_LIFE_SIDE = (480, 360), 288
_BACKGROUND_WEIGHT = 0.5
_BICYCLE_WEIGHT = 2  # they are rare, and would lose their place among the proposals
_PHOTOS_A_BATCH, _CROPS_A_PHOTO, _NEAR_CROPS = 8, 11, 4


class Batch(NamedTuple):
    """
    Attributes:
        places: The cells that count, in all the images' maps. Those on objects come first.
        scores, boxes, weights: Their targets, as `cell_gradient` and `crop_gradient` take them.
    """

    images: Pixels
    places: Array
    scores: Array
    boxes: Array
    weights: Array


class Batches:
    def __init__(
        self, photos: Mapping[str, Sequence[Photo]], plan: Plan, still_lifes: float = 0
    ) -> None:
        """`still_lifes` is their share of the views."""
        self._plan, self._still_lifes = plan, still_lifes
        self._pools = {
            (source, label): [
                photo
                for photo in photos.get(source, ())
                if label is None or len(_own_objects(photo, label))
            ]
            for source, label in _SHARES
        }

    def of_cells(self, rng: Generator) -> Batch:
        height, width, count = _SHAPES[rng.integers(len(_SHAPES))]
        rows, columns, parts = height // CELL, width // CELL, []
        for number in range(count):
            photo, pixels, label = self._draw(rng)
            image = LabelledImage(pixels, photo.sample, self._plan.cells.min_size)
            view = self._view(image, label and _own_objects(photo, label), width, height, rng)
            truth = Truth(view, self._plan)
            cells = truth.cells(rows, columns)
            places = np.flatnonzero(~cells.is_unsure)
            scores, boxes = truth.cell_targets(cells, places)
            scores *= np.append(photo.worths, 1)[cells.nearest[places], None]
            is_bicycle = np.append(photo.sample.has_label("bicycle"), False)[cells.nearest]
            weights = cells.weights * np.where(is_bicycle, _BICYCLE_WEIGHT, 1)
            weights = np.where(cells.is_object, weights, _BACKGROUND_WEIGHT)[places]
            pixels = filmed(occluded(view.pixels(), truth.seen[truth.is_learned], rng), rng)
            parts.append((pixels[None], places + number * rows * columns, scores, boxes, weights))
        images, *rest = map(np.concatenate, zip(*parts, strict=True))
        is_background = np.isnan(rest[2][:, 0])
        places, scores, boxes, weights = (each[is_background.argsort()] for each in rest)
        objects = np.count_nonzero(~is_background)
        return Batch(images, places, scores, boxes[:objects], weights)

    def of_crops(self, proposer: CellProposer | None, rng: Generator) -> Batch:
        """Boxes near objects, and what `proposer` passes on. Without one, random boxes."""
        spec, parts = self._plan.crops, []
        for _ in range(_PHOTOS_A_BATCH):
            photo, pixels, label = self._draw(rng)
            image = LabelledImage(pixels, photo.sample, self._plan.cells.min_size)
            image = image.resized(2 ** -rng.uniform(0, 1.5)) if rng.random() < 0.35 else image
            image = image.mirrored() if rng.random() < 0.5 else image
            image, sample = replace(image, pixels=filmed(image.pixels, rng)), image.sample
            seen = geometry.clip(sample.boxes, sample.width, sample.height)
            view = View(image, np.eye(2, 3), sample.width, sample.height, seen, False)
            near = np.empty((0, 4), np.float32)
            if label:
                objects = seen[sample.has_label(label) & ~sample.ignored]
                near = boxes_near(rng.choice(objects, _NEAR_CROPS), 1, rng)
            proposed = _proposed(image, proposer, _CROPS_A_PHOTO - len(near), rng)
            boxes = geometry.clip(np.concatenate([near, proposed]), sample.width, sample.height)
            boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + 2)
            scores, deltas = Truth(view, self._plan).crop_targets(boxes)
            if len(seen):
                nearest = (geometry.iou(boxes, seen) * ~sample.ignored).argmax(axis=1)
                scores *= photo.worths[nearest, None]
            whole = np.array([[0, 0, spec.side, spec.side]])
            crops = image.octaves.crops(spec.areas(boxes), spec.side)
            parts.append(([occluded(crop, whole, rng) for crop in crops], scores, deltas))
        images, scores, deltas = map(np.concatenate, zip(*parts, strict=True))
        return Batch(images, np.arange(len(images)), scores, deltas, np.ones(len(images)))

    def _draw(self, rng: Generator) -> tuple[Photo, Pixels, str | None]:
        if self._still_lifes and rng.random() < self._still_lifes:
            return _empty(draw_still_life(_STILL_LIFE_SIDE, rng))
        source, label = list(_SHARES)[rng.choice(len(_SHARES), p=list(_SHARES.values()))]
        if pool := self._pools[source, label]:
            photo = pool[rng.integers(len(pool))]
            return photo, read_rgb(photo.sample.path), label
        return _empty(draw_page(*_PAGE_SIZE, rng))

    def _view(
        self, image: LabelledImage, objects: Boxes | None, width: int, height: int, rng: Generator
    ) -> View:
        """Around one of the objects at any size that the stage should know, or anywhere."""
        spec, sides = self._plan.cells, np.array([width, height])
        whole = np.array([image.sample.width, image.sample.height])
        least = 0.9 * (sides / whole).max()  # so that the photo nearly fills the view
        most = max(1.4 * spec.native_size / spec.min_size, least)
        centre = rng.random(2) * whole
        if objects is not None:
            box = rng.choice(objects)
            centre, extent = geometry.centres(box), float(spec.extents(geometry.wh(box)))
            most = min(most, 1.1 * spec.largest_size / extent)
            least = min(max(least, 0.85 * spec.native_size / extent), most / 1.5)
        scale = math.exp(rng.uniform(math.log(least), math.log(most)))
        # Seen from above, things are foreshortened, and lean towards the edges.
        stretch, angle = 2 ** rng.normal(0, 0.09), rng.normal(0, 0.12) * (rng.random() < 0.25)
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        linear = turn * [scale * stretch * rng.choice([-1, 1]), scale / stretch]
        full = np.abs(np.diag(linear)) * whole
        corner = linear @ (centre - whole / 2) + full / 2 - sides * rng.uniform(0.2, 0.8, 2)
        corner = corner.clip(np.minimum(full - sides, 0), np.maximum(full - sides, 0))
        return View.through(image, linear, full / 2 - corner - linear @ whole / 2, sides, True)


def _empty(pixels: Pixels) -> tuple[Photo, Pixels, None]:
    boxes, none = np.empty((0, 4), np.float32), np.empty(0, np.bool_)
    sample = Sample(Path(), *pixels.shape[1::-1], boxes, (), none, none, frozenset(LABELS))
    return Photo(sample, np.empty(0, np.float32)), pixels, None


def _own_objects(photo: Photo, label: str) -> Boxes:
    sample = photo.sample
    return sample.boxes[sample.has_label(label) & ~sample.ignored & (photo.worths == 1)]


def _proposed(
    image: LabelledImage, proposer: CellProposer | None, count: int, rng: Generator
) -> Floats:
    """The likelier ones more often. Random boxes make up the number."""
    width, height = image.sample.width, image.sample.height
    sides = min(width, height) * 2 ** (rng.uniform(-3.5, 0, (count, 1)) + rng.normal(0, 0.4, 2))
    boxes = geometry.from_cxcywh(rng.random((count, 2)) * (width, height), sides)
    if proposer:
        sizes = SizeRange(proposer.spec.min_size * 2 ** rng.uniform(-0.2, 0.7))
        (found,) = proposer.propose(image.octaves, proposer.plan(width, height, sizes), sizes)
        ranks = 0.7 * LOGIT_A_SCORE * found.scores.max(axis=1).clip(max=-0.3)
        ranks = ranks + rng.gumbel(size=len(ranks))
        boxes = np.concatenate([found.boxes[np.argsort(-ranks)], boxes])
    return boxes[:count]
