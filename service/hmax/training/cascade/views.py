"""Augmentation: a random part of an image, at a scale and in a light that a search may meet."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from hmax import boxes as geometry
from hmax.models.scales import SizeRange
from hmax.training.cascade.plan import Plan
from hmax.training.data.cache import LabelledImage
from hmax.types import Boxes, Floats, Integers, Pixels

Subject = str | Floats | None  # of a view: an object of this label, this false box, or anything

_SIDE = 192

_STRETCH = 0.15  # in octaves, of one side against the other
_TILT = math.radians(15)
_SMALLEST, _LEAST_RANGE = 28, 2.2  # of an object's extent in the views
_MOST_ZOOM = 1.4  # beyond the finest level
# Chances.
_ENLARGED, _TIGHT = 0.1, 0.05
_RELIT, _BLURRED, _GREYED, _OCCLUDED = 0.8, 0.15, 0.05, 0.1
# In octaves: gamma, contrast, gain, and that of each colour.
_LEAST, _MOST = np.array([[-0.5, -0.6, -0.3, -0.1, -0.1, -0.1], [0.5, 0.4, 0.2, 0.1, 0.1, 0.1]])
_TONES = np.linspace(0, 1, 256)[:, None]


@dataclass(frozen=True, eq=False)
class View:
    """
    Attributes:
        back: The affine (2, 3) from the view's pixels to the image's.
        boxes: Of the image's objects, as far as the image shows them, in the view's pixels.
    """

    image: LabelledImage
    back: Floats
    width: int
    height: int
    boxes: Boxes
    is_turned: bool

    @classmethod
    def through(
        cls, image: LabelledImage, linear: Floats, shift: Floats, sides: Integers, is_turned: bool
    ) -> Self:
        """The view of these sides in which the image's point p is at `linear` p + `shift`."""
        boxes = geometry.clip(image.sample.boxes, image.sample.width, image.sample.height)
        # A turned object's box is that of the ellipse in its own.
        moved = geometry.from_cxcywh(
            geometry.centres(boxes) @ linear.T + shift,
            np.sqrt(geometry.wh(boxes) ** 2 @ linear.T**2),
        )
        back = cv2.invertAffineTransform(np.column_stack([linear, shift]))
        return cls(image, np.asarray(back, float), int(sides[0]), int(sides[1]), moved, is_turned)

    def pixels(self) -> Pixels:
        return self.image.octaves.warp(self.back, self.width, self.height, not self.is_turned)


def random_view(
    image: LabelledImage, subject: Subject, plan: Plan, rng: np.random.Generator
) -> View:
    """An object is at any size that the head should know, and the rest as a search sees it."""
    sample, spec = image.sample, plan.cells
    whole = np.array([sample.width, sample.height])
    boxes = geometry.clip(sample.boxes, *whole)
    scales = spec.scales(sample.width, sample.height, SizeRange(image.min_size))
    finest = scales.native_size / image.min_size
    if not isinstance(subject, str):
        levels = finest / spec.level_ratio ** np.arange(max(len(scales.sizes), 1))
        scale = rng.choice(levels, p=levels / levels.sum()) * 2 ** rng.uniform(-0.5, 0.4)
        centre, room = rng.random(2) * whole, 0.0
        if subject is not None:
            fits = levels * spec.extents(geometry.wh(subject)) <= spec.largest_size
            scale, centre = levels[fits.argmax() if fits.any() else -1], geometry.centres(subject)
    else:
        box = rng.choice(boxes[sample.has_label(subject) & ~sample.ignored])
        extent = max(float(spec.extents(geometry.wh(box))), 1)
        largest = min(1.1 * spec.largest_size, _MOST_ZOOM * finest * extent)
        smallest = min(_SMALLEST, largest / _LEAST_RANGE)
        if rng.random() < _ENLARGED:  # new photos may show it nearer than these do
            smallest, largest = largest / 1.5, 1.1 * spec.largest_size
        scale = math.exp(rng.uniform(math.log(smallest), math.log(largest))) / extent
        centre, room = geometry.centres(box), 1.4 * scale * geometry.wh(box).max()

    angle, is_turned = _angle(plan, rng)
    stretch = 2 ** (rng.uniform(-1, 1) * _STRETCH * plan.stretch * (1 + plan.variety))
    mirror = -1 if plan.mirror and rng.random() < 0.5 else 1
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    linear = turn * [scale * stretch * mirror, scale / stretch]
    full = np.sqrt(linear**2 @ whole**2)
    sides = (full * rng.uniform(0.9, 1, 2)).clip(8, max(_SIDE, room)).astype(int)
    place = sides * rng.uniform(0.25, 0.75, 2)
    if isinstance(subject, str) and rng.random() < _TIGHT:  # as in a photo that it nearly fills
        own = np.sqrt(linear**2 @ geometry.wh(box) ** 2)
        sides = np.minimum(own * rng.uniform(1, 2, 2), sides).clip(8).astype(int)
        place = sides / 2 + (sides - own) * rng.uniform(-0.55, 0.55, 2)
    corner = linear @ (centre - whole / 2) + full / 2 - place
    shift = full / 2 - corner.clip(0, np.maximum(full - sides, 0)) - linear @ whole / 2
    return View.through(image, linear, shift, sides, is_turned)


def _angle(plan: Plan, rng: np.random.Generator) -> tuple[float, bool]:
    """The angle, and whether it takes the image's corners into the view."""
    if not plan.rotate:
        return rng.uniform(-1, 1) * _TILT * plan.variety * (rng.random() < 0.5), False
    if rng.random() < 0.5:  # a quarter turn keeps a box exact
        return int(rng.integers(4)) * math.pi / 2, False
    return rng.uniform(0, 2 * math.pi), True


def occluded(pixels: Pixels, boxes: Floats, rng: np.random.Generator) -> Pixels:
    """With a post or a rail across some of the boxes, cut from elsewhere in the pixels."""
    height, width = pixels.shape[:2]
    for box in boxes[rng.random(len(boxes)) < _OCCLUDED]:
        share = np.array([rng.uniform(0.03, 0.2), rng.uniform(0.7, 2)])
        sides = geometry.wh(box) * (share if rng.random() < 0.7 else share[::-1])
        obstacle = geometry.from_cxcywh(box[:2] + rng.random(2) * geometry.wh(box), sides)
        left, top, right, bottom = geometry.clip(obstacle, width, height).astype(int).tolist()
        x, y = rng.integers([width - right + left + 1, height - bottom + top + 1]).tolist()
        pixels[top:bottom, left:right] = pixels[y : y + bottom - top, x : x + right - left].copy()
    return pixels


def relit(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """As another light or camera would show it. A few lose their colour, as grey images have."""
    if pixels.ndim == 3 and rng.random() < _GREYED:
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        pixels = np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), np.uint8)
    if rng.random() > _RELIT:
        return pixels
    gamma, contrast, gain, *tint = np.exp2(rng.uniform(_LEAST, _MOST, len(_MOST)))
    mean = cv2.mean(pixels)[pixels.ndim - 2] / 255
    tones = ((_TONES - mean) * contrast + mean).clip(0, 1) ** gamma * (255 * gain)
    table = (tones * tint if pixels.ndim == 3 else tones).clip(0, 255).astype(np.uint8)
    changed = cv2.LUT(pixels, table[None])
    if rng.random() < _BLURRED:
        changed = cv2.GaussianBlur(changed, (0, 0), rng.uniform(0.4, 1))
    return np.asarray(changed, np.uint8)
