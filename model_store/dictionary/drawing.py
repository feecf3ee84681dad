"""Drawn objects, so that the dictionary learns the extent of things that no photo set labels."""

import string
from collections.abc import Callable

import cv2
import numpy as np

from hmax import boxes as geometry
from hmax.types import Array, Boxes, Pixels

Generator = np.random.Generator
Swatch = Callable[[int, int], Pixels]  # a random piece of a photo, of this width and height

_LETTERS = np.array(list(string.ascii_letters + string.digits + " " * 12))


def plain_ground(side: int, swatch: Swatch, rng: Generator) -> Pixels:
    """A surface with little on it: a faint or blurred photo, with grain and at times print."""
    small = int(side / 2 ** rng.uniform(0, 4))
    photo = cv2.resize(swatch(small, small), (side, side), interpolation=cv2.INTER_CUBIC)
    ground = any_colour(rng) + (photo - photo.mean((0, 1))) * rng.random() ** 2 * 0.6
    ground = _grainy(ground, rng).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.2:
        print_on(ground[: rng.integers(8, side)], rng)
    return ground


def draw_objects(image: Pixels, swatch: Swatch, rng: Generator) -> tuple[Boxes, Array]:
    """Draw a few kinds of object, some in crowds. Gives their boxes, and what they cover."""
    side = len(image)
    boxes, covered = np.empty((0, 4), np.float32), np.zeros((side, side), np.float32)
    for _ in range(rng.integers(1, 4)):
        size = 2 ** rng.uniform(3.3, 6.9)
        stretch = 2 ** np.clip(rng.normal(0, 0.5), -1.6, 1.6)
        width, height = (int(np.clip(size * k, 4, side)) for k in (stretch, 1 / stretch))
        outline, paint, is_block = _outline(width, height, rng), None, rng.random() < 0.25
        if is_block:
            outline = np.ones_like(outline)
        if rng.random() < 0.75:
            paint = _paint(width, height, is_block, swatch, rng)
        # With no paint it is a stain: the ground, lighter or darker, and perhaps rougher.
        stain = rng.choice([-1, 1]) * rng.uniform(12, 70)
        roughness, softness = rng.uniform(0, 25) * (rng.random() < 0.5), rng.uniform(0.3, 1)
        softness *= 1 if rng.random() < 0.6 else 1 + min(width, height) / 12
        turn = 0 if is_block and rng.random() < 0.7 else rng.choice([5, 20, 180])
        opacity, centre = min(rng.uniform(0.4, 2), 1), rng.uniform(0.1, 0.9, 2) * side
        for _ in range(rng.integers(1, 2 + min(int(250 / size), 10))):
            scale = 2 ** rng.normal(0, 0.2)
            move = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-turn, turn), scale)
            near = centre + rng.normal(0, 1, 2) * (width, height)
            centre = near if rng.random() < 0.5 else rng.uniform(0.05, 0.95, 2) * side
            move[:, 2] += centre - (width / 2, height / 2)
            mask = cv2.warpAffine(outline, move, (side, side))
            left, top, wide, tall = cv2.boundingRect((mask > 0.5).astype(np.uint8))
            box = np.array([[left, top, left + wide, top + tall]], np.float32)
            if min(wide, tall) < 3 or geometry.ioa(boxes, box).max(initial=0) > 0.4:
                continue
            part = np.s_[max(top - 8, 0) : top + tall + 8, max(left - 8, 0) : left + wide + 8]
            alpha, under = cv2.GaussianBlur(mask[part], (0, 0), softness)[..., None], image[part]
            if paint is None:
                over = under + stain + roughness * smooth_noise(under.shape[1], len(under), rng)
            else:
                over = cv2.warpAffine(paint, move, (side, side), borderMode=cv2.BORDER_REPLICATE)
                over, alpha = over[part].astype(np.float32), alpha * opacity
            under[...] = (under + alpha * (over - under)).clip(0, 255)
            boxes, covered = np.concatenate([boxes, box]), np.maximum(covered, mask)
    return boxes, covered


def _outline(width: int, height: int, rng: Generator) -> Array:
    """A blob or a polygon, from round to ragged, perhaps with a hole."""
    corners = rng.choice([3, 4, 5, 6, 40, 40, 40, 40])
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False) + rng.uniform(0, 7)
    waves = np.arange(2, 9)[:, None]
    ripple = rng.normal(0, 1, (7, 1)) / waves * np.sin(waves * angles + rng.uniform(0, 7, (7, 1)))
    points = np.exp(rng.uniform(0, 0.6) * ripple.sum(0)) * [np.cos(angles), np.sin(angles)]
    points = (points.T - points.min(1)) / np.ptp(points, axis=1) * (width - 1, height - 1)
    mask = np.zeros((height, width), np.float32)
    cv2.fillPoly(mask, [points.round().astype(np.int32)], 1)
    if rng.random() < 0.1:
        hole = points.mean(0) + (points - points.mean(0)) * rng.uniform(0.3, 0.8)
        cv2.fillPoly(mask, [hole.round().astype(np.int32)], 0)
    return mask


def _paint(width: int, height: int, is_block: bool, swatch: Swatch, rng: Generator) -> Pixels:
    if rng.random() < (0.2 if is_block else 0.6):
        return swatch(width, height)
    shaded = any_colour(rng) + rng.uniform(0, 30) * smooth_noise(
        width, height, rng, cell=max(width, height)
    )
    paint = _grainy(shaded, rng).clip(0, 255).astype(np.uint8)
    ink = any_colour(rng).tolist()
    if rng.random() < (0.7 if is_block else 0.15):
        print_on(paint, rng)
    if rng.random() < 0.3:
        paint[:: rng.integers(3, 20)] = ink
    if rng.random() < 0.3:
        paint[:, :: rng.integers(3, 40)] = ink
    return paint


def print_on(paper: Pixels, rng: Generator) -> None:
    """Lines of random letters, of any size down to a grey blur."""
    tall = 2 ** rng.uniform(1, 4.5)
    zoom = max(10 / tall, 1)
    height, width = (int(side * zoom) for side in paper.shape[:2])
    ink, pitch = np.zeros((height, width), np.uint8), tall * zoom * rng.uniform(1.3, 2.5)
    for baseline in np.arange(tall * zoom, height, pitch):
        text = "".join(rng.choice(_LETTERS, int(width / tall / zoom * rng.uniform(1, 1.6)) + 1))
        cv2.putText(ink, text, (1, int(baseline)), 0, tall * zoom / 24, 255, 1, cv2.LINE_AA)
    share = cv2.resize(ink, paper.shape[1::-1], interpolation=cv2.INTER_AREA)[..., None] / 255
    paper[...] = paper + share * ((0.0 if paper.mean() > 110 else 255.0) - paper)


def any_colour(rng: Generator) -> Array:
    return np.float32(rng.uniform(0, 270) + rng.normal(0, 60 * rng.random(), 3)).clip(0, 255)


def smooth_noise(width: int, height: int, rng: Generator, cell: float = 0) -> Array:
    cell = cell or 2 ** rng.uniform(0, 3)
    coarse = rng.standard_normal((int(height / cell) + 2, int(width / cell) + 2), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]


def _grainy(surface: Array, rng: Generator) -> Array:
    return surface + 12 * rng.random() ** 2 * smooth_noise(surface.shape[1], len(surface), rng)
