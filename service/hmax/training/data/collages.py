"""Four photos as one, so that objects crowd, and the edge of a photo says nothing about them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from hmax import boxes as geometry
from hmax.training.data.cache import LabelledImage

_INNER_MARGIN, _OUTER_MARGIN = 0.5, 3  # at most, in sizes of the object
_MOSTLY_SEEN, _BARELY_SEEN = 0.6, 0.2  # shares of an object that a cut leaves


def make_collage(
    images: Sequence[LabelledImage], label: str, rng: np.random.Generator
) -> LabelledImage:
    """Each photo is cut near one of its objects, and the cuts meet. The first has the label."""
    pieces = []
    for index, (image, quarter) in enumerate(zip(images, rng.permutation(4), strict=True)):
        sample = image.sample
        box = rng.choice(sample.boxes[~sample.ignored & (sample.has_label(label) | (index > 0))])
        is_after = np.array(divmod(quarter, 2), np.bool_)  # the centre, across and down
        margins = np.where([*is_after, *~is_after], rng.uniform(0, _INNER_MARGIN, 4), _OUTER_MARGIN)
        cut = box + margins * geometry.sizes(box) * [-1, -1, 1, 1]
        cut = np.rint(geometry.clip(cut, sample.width, sample.height)).astype(int)
        pieces.append((image, cut, np.where(is_after, 0, -geometry.wh(cut))))
    first = np.min([corner for *_, corner in pieces], axis=0)
    width, height = np.max([corner + geometry.wh(cut) for _, cut, corner in pieces], axis=0) - first
    canvas = np.full((height, width, *images[0].pixels.shape[2:]), 128, np.uint8)
    boxes, labels, ignored = [], list[str](), []
    for image, cut, corner in pieces:
        (left, top), part = corner - first, image.pixels[cut[1] : cut[3], cut[0] : cut[2]]
        canvas[top : top + len(part), left : left + part.shape[1]] = part
        sample = image.sample
        inside = geometry.clip(sample.boxes - np.tile(cut[:2], 2), *geometry.wh(cut))
        seen = geometry.areas(inside) / geometry.areas(
            geometry.clip(sample.boxes, sample.width, sample.height)
        ).clip(1e-9)
        kept = seen > _BARELY_SEEN
        boxes.append(inside[kept] + np.array([left, top] * 2, np.float32))
        labels += compress(sample.labels, kept)
        ignored.append((sample.ignored | (seen < _MOSTLY_SEEN))[kept])
    sample = replace(
        images[0].sample,
        width=int(width),
        height=int(height),
        boxes=np.concatenate(boxes),
        labels=tuple(labels),
        ignored=np.concatenate(ignored),
        truncated=np.zeros(len(labels), np.bool_),
        annotated=frozenset.intersection(*(image.sample.annotated for image in images)),
    )
    return LabelledImage(canvas, sample, images[0].min_size)
