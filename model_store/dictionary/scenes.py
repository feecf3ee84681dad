"""The dictionary's training images: pieces of photos and drawn objects, with their targets."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from hmax import boxes as geometry
from hmax.datasets import Sample
from hmax.images import read_rgb
from hmax.models.cascade.dictionary.proposals import CELL
from hmax.training.data.cells import nearest_boxes
from hmax.types import Array, Integers, Pixels
from model_store.dictionary.drawing import draw_objects, plain_ground

SIDE = 192
CELLS = SIDE // CELL
CROPS, CROP_SIDE, CROP_CELLS, CONTEXT = 5, 64, 4, 4 / 3
BACKGROUND, IGNORED = -1, -2

_SMALLEST, _LARGEST = 7, 150  # the sizes of the objects to find
_PLAIN, _DRAWN_ON = 0.2, 0.15  # the shares of scenes with no photo, and of the rest with drawings
_CENTRES = (np.stack(np.meshgrid(range(CELLS), range(CELLS)), axis=-1) + 0.5) * CELL


class Scene(NamedTuple):
    """
    Attributes:
        features, has_features: The teacher's, for each cell that shows a photo.
        classes: The class of the box that each cell answers for. Drawn objects have the last.
        boxes: That box, from the cell's centre.
        weights: The cell's share in learning it.
        crops: Boxes on and off objects, cut out as the verifier sees them.
        crop_classes, overlaps, deltas: Of the object that each is nearest to.
        crop_features, crop_has_features: The teacher's, on a grid of `CROP_CELLS` a side.
    """

    image: Pixels
    features: Array
    has_features: Array
    classes: Integers
    boxes: Array
    weights: Array
    crops: Pixels
    crop_classes: Integers
    overlaps: Array
    deltas: Array
    crop_features: Array
    crop_has_features: Array


class Scenes:
    def __init__(self, samples: Sequence[Sample], features: Array) -> None:
        self._samples, self._features = samples, features
        self._read = cache(read_rgb)  # 2.6 GB
        self.labels = sorted({label for sample in samples for label in sample.labels})

    def make(self, rng: np.random.Generator) -> Scene:
        image = np.empty((SIDE, SIDE, 3), np.uint8)
        features = np.zeros((CELLS, CELLS, self._features.shape[-1]), np.float16)
        has_features = np.zeros((CELLS, CELLS), np.float32)
        boxes, classes = [np.empty((0, 4), np.float32)], [np.empty(0, np.int64)]
        if is_plain := rng.random() < _PLAIN:
            image = plain_ground(SIDE, lambda *size: self._swatch(*size, rng), rng)
        else:
            across, down = (_cuts(rng) for _ in range(2))
            for (left, right), (top, bottom) in product(across, down):
                cells = np.s_[top // CELL : bottom // CELL, left // CELL : right // CELL]
                piece = self._piece(right - left, bottom - top, rng)
                image[top:bottom, left:right], features[cells], has_features[cells] = *piece[:2], 1
                boxes.append(piece[2] + np.float32([left, top] * 2))
                classes.append(piece[3])
        if is_plain or rng.random() < _DRAWN_ON:
            drawn, covered = draw_objects(image, lambda *size: self._swatch(*size, rng), rng)
            has_features *= covered[CELL // 2 :: CELL, CELL // 2 :: CELL] < 0.5
            hidden = [geometry.ioa(some, drawn).sum(axis=1) > 0.5 for some in boxes]
            classes = [
                np.where(mask, IGNORED, some) for mask, some in zip(hidden, classes, strict=True)
            ]
            boxes.append(drawn)
            classes.append(np.full(len(drawn), len(self.labels)))
        image, every = _relit(image, rng), (np.concatenate(boxes), np.concatenate(classes))
        crops = _crops(image, features, has_features, *every, rng)
        return Scene(image, features, has_features, *_cell_targets(*every), *crops)

    def _piece(
        self, width: int, height: int, rng: np.random.Generator
    ) -> tuple[Pixels, Array, Array, Integers]:
        """Part of a photo around an object: its pixels, features, boxes and their classes."""
        index = rng.integers(len(self._samples))
        sample, size = self._samples[index], np.array([width, height])
        whole, box = np.array([sample.width, sample.height]), rng.choice(sample.boxes)
        scale = min(2 ** rng.uniform(4.2, 7) / geometry.sizes(box), 1.2) * 2 ** rng.normal(
            0, 0.1, 2
        )
        scaled = np.ceil(whole * scale * max((size / whole / scale).max(), 1)).astype(int)
        scale = scaled / whole
        corner = geometry.centres(box) * scale - size * rng.uniform(0.2, 0.8, 2)
        left, top = corner = corner.clip(0, scaled - size).astype(int)
        photo = self._read(sample.path)
        while photo.shape[1] > 1.6 * scaled[0]:
            photo = cv2.resize(photo, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        pixels = cv2.resize(photo, scaled)[top : top + height, left : left + width]
        places = (_CENTRES[: height // CELL, : width // CELL] + corner) / scaled
        patches = (places * self._features.shape[1]).astype(int)
        features = self._features[index][patches[..., 1], patches[..., 0]]
        boxes = sample.boxes * np.tile(scale, 2) - np.tile(corner, 2)
        inside = geometry.clip(boxes, width, height)
        seen = geometry.areas(inside) / geometry.areas(boxes)
        classes = np.array([self.labels.index(label) for label in sample.labels])
        classes[(seen < 0.4) | (geometry.sizes(inside) < _SMALLEST)] = IGNORED
        kept = (seen > 0.1) & (geometry.sizes(inside) < _LARGEST)
        if rng.random() < 0.5:
            pixels, features, inside = (
                pixels[:, ::-1],
                features[:, ::-1],
                geometry.mirror(inside, width),
            )
        return pixels, features, inside[kept], classes[kept]

    def _swatch(self, width: int, height: int, rng: np.random.Generator) -> Pixels:
        photo = self._read(self._samples[rng.integers(len(self._samples))].path)
        side = min(int(max(width, height) * 2 ** rng.uniform(-1, 1)), *photo.shape[:2])
        top, left = rng.integers(np.array(photo.shape[:2]) - side + 1)
        return cv2.resize(photo[top : top + side, left : left + side], (width, height))


def _cuts(rng: np.random.Generator) -> list[tuple[int, int]]:
    cut = CELL * int(rng.integers(CELLS // 3, 2 * CELLS // 3 + 1))
    return [(0, cut), (cut, SIDE)] if rng.random() < 0.4 else [(0, SIDE)]


def _cell_targets(boxes: Array, classes: Integers) -> tuple[Integers, Array, Array]:
    nearest, distances = nearest_boxes(boxes.astype(np.float32), CELLS, CELLS)
    boxes, classes = np.vstack([boxes, [0, 0, 1, 1]]), np.append(classes, BACKGROUND)
    own = np.where((distances < 1) | (classes[nearest] == IGNORED), classes[nearest], BACKGROUND)
    weights = np.exp(-(distances**2)) * (own >= 0)
    weights /= np.sqrt(np.bincount(nearest + 1, weights)[nearest + 1] + 1e-6)
    offsets = boxes[nearest] - np.tile(_CENTRES.reshape(-1, 2), 2)
    return own, offsets.astype(np.float32), weights.astype(np.float32)


def _crops(
    image: Pixels,
    features: Array,
    has_features: Array,
    boxes: Array,
    classes: Integers,
    rng: np.random.Generator,
) -> tuple[Pixels, Integers, Array, Array, Array, Array]:
    chosen = geometry.from_cxcywh(
        rng.random((CROPS, 2)) * SIDE, 2 ** rng.uniform(4, 6.5, (CROPS, 2))
    )
    if len(objects := boxes[classes >= 0]):
        weights = np.minimum(geometry.sizes(objects), 48).astype(float) ** 2
        near = rng.choice(objects, CROPS, p=weights / weights.sum())
        spread = rng.uniform(0.03, 0.32, (CROPS, 1)) * [0.7, 0.7, 1.2, 1.2]
        moved = geometry.decode_deltas(near, rng.normal(0, spread))
        chosen = np.where(rng.random((CROPS, 1)) < 0.85, moved, chosen)
    chosen = geometry.clip(chosen, SIDE, SIDE)
    chosen[:, 2:] = np.maximum(chosen[:, 2:], chosen[:, :2] + 2)
    boxes, classes = np.vstack([boxes, [-9, -9, -8, -8]]), np.append(classes, BACKGROUND)
    overlaps = geometry.iou(chosen, boxes)
    nearest = overlaps.argmax(axis=1)
    sides = geometry.wh(chosen) * CONTEXT
    corners = geometry.centres(chosen) - sides / 2
    crops = [
        cv2.warpAffine(
            image,
            np.column_stack([np.diag(step), corner + step / 2 - 0.5]),
            (CROP_SIDE, CROP_SIDE),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderValue=(128, 128, 128),
        )
        for corner, step in zip(corners, sides / CROP_SIDE, strict=True)
    ]
    places = corners[..., None] + sides[..., None] * (np.arange(CROP_CELLS) + 0.5) / CROP_CELLS
    across, down = (places // CELL).clip(0, CELLS - 1).astype(int).transpose(1, 0, 2)
    cells = down[:, :, None], across[:, None, :]
    deltas = np.float32(geometry.encode_deltas(chosen, boxes[nearest] + [0, 0, 0.1, 0.1]))
    best = np.float32(overlaps.max(axis=1))
    return np.stack(crops), classes[nearest], best, deltas, features[cells], has_features[cells]


def _relit(image: Pixels, rng: np.random.Generator) -> Pixels:
    """As other lights and cameras would show it."""
    if rng.random() < 0.15:
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        tint = np.ones(3)
    else:
        tint = 2 ** rng.normal(0, rng.choice([0.05, 0.05, 0.4]), 3)
    contrast = 1 if rng.random() < 0.6 else 2 ** rng.uniform(-1.5, 0.3)
    tones = np.linspace(0, 1, 256)[:, None] ** 2 ** rng.normal(0, 0.3) * tint
    tones = tones * contrast + rng.random() * (1 - contrast)
    image = cv2.LUT(image, (255 * tones).clip(0, 255).astype(np.uint8)[None])
    return cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.2)) if rng.random() < 0.15 else image
