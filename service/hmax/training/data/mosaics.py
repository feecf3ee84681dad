"""Scenes made of crops. A crop has no surroundings, and a window in a photo always has."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from hmax import boxes as geometry
from hmax.datasets import Sample
from hmax.training.data.cache import ImageCache, LabelledImage
from hmax.types import Floats, Integers, Pixels

CROPS_A_MOSAIC = 6

_COLUMNS, _ROWS = 3, 4
_GAP = 36  # pixels between crops, on average
_LEAST_BACKGROUND = 16  # pixels a side; smaller pieces would take minutes to fill a mosaic
_FEATHER = 4
_PAD, _FADE = 6, 10  # pixels beyond a piece, and over which its edge fades
_ON_A_PHOTO, _CONTINUED = 0.7, 0.3  # the shares of mosaics, and of pieces
_MOST_ZOOM = 0.7  # in octaves
_RIMS = 0, 2, 4, 6, 9
_TRIM = 0.12
_PAIRED = 0.25  # the share of neighbouring objects that overlap


def make_mosaic(
    cache: ImageCache,
    crops: Sequence[Sample],
    backgrounds: Sequence[Sample],
    mirror: bool,
    rng: np.random.Generator,
) -> LabelledImage:
    """Paste the crops at random places on one or many of `backgrounds`, which have no objects.

    Pieces of background are pasted in the same way, so that the seams give nothing away.
    """
    objects = [cache.read(crop) for crop in crops]
    objects = [cut.mirrored() if mirror and rng.random() < 0.5 else cut for cut in objects]
    objects = [cut.resized(rng.uniform(1, 1.2)) if rng.random() < 0.5 else cut for cut in objects]
    tallest, widest = np.max([cut.pixels.shape[:2] for cut in objects], axis=0).tolist()
    slot_width, slot_height = widest + _GAP, tallest + _GAP

    photos = [sample for sample in backgrounds if not sample.is_crop]
    alike = [sample for sample in backgrounds if sample.is_crop] or backgrounds

    def background(
        width: int, height: int, zoom: float, pool: Sequence[Sample] = backgrounds
    ) -> Pixels:
        if pool:
            source = cache.read(pool[int(rng.integers(len(pool)))]).pixels
        else:
            source = _scrambled(objects[rng.integers(len(objects))].pixels, rng)
        zoom = max(zoom, _LEAST_BACKGROUND / min(source.shape[:2]))
        part = _piece(source, math.ceil(width / zoom), math.ceil(height / zoom), rng)
        return _piece(np.asarray(cv2.resize(part, None, fx=zoom, fy=zoom)), width, height, rng)

    canvas = np.empty(
        (_ROWS * slot_height, _COLUMNS * slot_width, *objects[0].pixels.shape[2:]), np.uint8
    )
    # Otherwise the look of a real photo would itself say that there is no object.
    if photos and rng.random() < _ON_A_PHOTO:
        photo = cache.read(photos[int(rng.integers(len(photos)))]).pixels
        zoom = max(np.divide(canvas.shape[:2], photo.shape[:2])) * rng.uniform(1, 1.3)
        part = _piece(photo, math.ceil(canvas.shape[1] / zoom), math.ceil(len(canvas) / zoom), rng)
        canvas[...] = cv2.resize(part, canvas.shape[1::-1], interpolation=cv2.INTER_AREA)
    else:
        _fill(canvas, background, rng)
    slots = rng.permutation(_COLUMNS * _ROWS).reshape(_ROWS, _COLUMNS)
    pieces, boxes, labels = [], list[Floats](), list[str]()
    for (row, column), index in np.ndenumerate(slots):
        is_object = index < len(objects)
        piece = objects[index].pixels if is_object else background(widest, tallest, 1, alike)
        height, width = piece.shape[:2]
        left = column * slot_width + rng.integers(slot_width - width + 1)
        top = row * slot_height + rng.integers(slot_height - height + 1)
        if is_object:
            pasted = objects[index].sample
            has_neighbour = column > 0 and slots[row, column - 1] < len(objects)
            if has_neighbour and rng.random() < _PAIRED and pasted.boxes[0, 0] < _FEATHER:
                left = max(int(boxes[-1][0, 2] - rng.uniform(-0.05, 0.2) * width), 0)
            boxes.append(pasted.boxes + np.array([left, top] * 2, np.float32))
            labels += pasted.labels
        # The crop's edge must not show, or boxes would be fitted to it.
        x0, x1, y0, y1 = (rng.random(4) * _TRIM * min(width, height)).astype(int)
        pieces.append(
            (piece[y0 : height - y1, x0 : width - x1], left + x0, top + y0, rng.choice(_RIMS))
        )
    # Surroundings go down first, so that they hide no object.
    for piece, left, top, rim in pieces:
        if rng.random() < _CONTINUED:
            _paste(canvas, piece, left, top, rng.integers(_FEATHER, _GAP, 4), _FEATHER * 2, rim)
    for piece, left, top, rim in pieces:
        _paste(canvas, piece, left, top, np.full(4, _PAD), _FADE, rim)
    sample = replace(
        crops[0],
        width=canvas.shape[1],
        height=len(canvas),
        boxes=np.concatenate(boxes),
        labels=tuple(labels),
        ignored=np.zeros(len(labels), np.bool_),
        truncated=np.zeros(len(labels), np.bool_),
    )
    return LabelledImage(canvas, sample, 0.8 * float(geometry.sizes(sample.boxes).min()))


def _fill(
    canvas: Pixels, background: Callable[[int, int, float], Pixels], rng: np.random.Generator
) -> None:
    """Rows of pieces. They are enlarged a little, as photos have smooth parts too."""
    (height, width), top = canvas.shape[:2], 0
    while top < height:
        left, tall = 0, height - top
        while left < width:
            piece = background(width - left, tall, 2 ** rng.uniform(0, _MOST_ZOOM))
            tall = len(piece)
            canvas[top : top + tall, left : left + piece.shape[1]] = piece
            left += piece.shape[1]
        top += tall


def _piece(pixels: Pixels, width: int, height: int, rng: np.random.Generator) -> Pixels:
    """A random part of at most this size."""
    top = rng.integers(max(len(pixels) - height, 0) + 1)
    left = rng.integers(max(pixels.shape[1] - width, 0) + 1)
    return pixels[top : top + height, left : left + width]


def _scrambled(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Background made from an object: half of each side, turned."""
    part = _piece(pixels, math.ceil(pixels.shape[1] / 2), math.ceil(len(pixels) / 2), rng)
    return np.ascontiguousarray(np.rot90(part, int(rng.integers(4))))


def _paste(
    canvas: Pixels, piece: Pixels, left: int, top: int, pads: Integers, feather: int, rim: int
) -> None:
    """Paste a piece, continued by `pads` (left, right, top, bottom) that fade into the canvas."""
    columns, across, x = _continued(piece.shape[1], left, canvas.shape[1], pads[:2], feather, rim)
    rows, down, y = _continued(len(piece), top, len(canvas), pads[2:], feather, rim)
    under = canvas[y : y + len(rows), x : x + len(columns)]
    over = piece[rows][:, columns].astype(np.float32)
    opacity = np.outer(down, across).reshape(under.shape[:2] + (1,) * (under.ndim - 2))
    under[...] = under + opacity * (over - under) + 0.5


def _continued(
    length: int, start: int, room: int, pads: Integers, feather: int, rim: int
) -> tuple[Integers, Floats, int]:
    """Along one axis: the piece's pixel and the opacity at each place, and the first place.

    Only the outermost pixels are reflected, to and fro, so that no second object appears.
    """
    places = np.arange(max(-pads[0], -start), min(length + pads[1], room - start))
    beyond = np.maximum(-places, places - length + 1).clip(0)
    inward = rim - np.abs(beyond % max(2 * rim, 1) - rim)
    pixels = np.where(places < 0, inward, np.minimum(places, length - 1) - inward)
    spare = np.minimum(places + pads[0], length - 1 + pads[1] - places)
    opacity = np.minimum(spare / feather, 1, dtype=np.float32)
    return pixels.clip(0, length - 1), opacity, start + int(places[0])
