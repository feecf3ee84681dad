"""Drawn negatives that pass for people: posts, bottles, figurines and blobs."""

import cv2
import numpy as np

from hmax.types import Pixels
from model_store.dictionary.drawing import any_colour, draw_objects, plain_ground, smooth_noise

Generator = np.random.Generator


def draw_still_life(side: int, rng: Generator) -> Pixels:
    def swatch(width: int, height: int) -> Pixels:
        patches = smooth_noise(width, height, rng, 2 ** rng.uniform(2, 5)) * rng.normal(0, 25, 3)
        return (any_colour(rng) + patches).clip(0, 255).astype(np.uint8)

    image = plain_ground(side, swatch, rng)
    if rng.random() < 0.5:  # tiles
        columns, rows = np.arange(side) // rng.integers(15, 90, (2, 1))
        image[(columns + rows[:, None]) % 2 == 0] = any_colour(rng)
    if rng.random() < 0.35:
        draw_objects(image, swatch, rng)
        return image
    size = 2 ** rng.uniform(4.6, 7.3)
    for _ in range(rng.integers(1, 3 + int(500 / size))):
        _stand_turned_shape(image, int(size * rng.uniform(0.7, 1.4)), rng)
    return cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 1.3))


def _stand_turned_shape(image: Pixels, height: int, rng: Generator) -> None:
    """As from a lathe: a stem with a foot, bulges and rings, lit from one side."""
    width = int(height * rng.uniform(0.3, 0.75)) + 2
    down, across = np.linspace(0, 1, height)[:, None], np.linspace(-1, 1, width)
    radius = rng.uniform(0.15, 0.45) + rng.uniform(0, 0.6) * down ** rng.uniform(1, 4)
    shade = np.ones_like(down)
    for middle in (rng.uniform(0.08, 0.2), rng.uniform(0.8, 0.9), *rng.random(rng.integers(4))):
        away = (down - middle) / min(rng.uniform(0.04, 0.25), middle + 0.01, 1.01 - middle)
        bulge = rng.uniform(0.4, 0.7 + 0.3 * middle) * np.sqrt((1 - away**2).clip(0))
        shade, radius = np.where(bulge > radius, 1 - 0.35 * away, shade), np.maximum(radius, bulge)
    turn = across / radius
    light = shade * np.cos((turn - rng.uniform(-0.6, 0.6)).clip(-1.5, 1.5))
    paint = any_colour(rng) * rng.choice([0.15, 0.4, 1, 1]) * (0.45 + 0.55 * light[..., None])
    paint += rng.uniform(0, 25) * light[..., None] ** 6
    top, left = rng.integers(np.subtract(image.shape[:2], (height, width)))
    inside = np.abs(turn) < 1
    image[top : top + height, left : left + width][inside] = paint[inside].clip(0, 255)
