"""A daylight photo as a poorer camera would show it, or one at night or in infrared."""

import cv2
import numpy as np

from hmax.training.cascade.views import relit
from hmax.types import Pixels
from model_store.dictionary.drawing import smooth_noise

Generator = np.random.Generator

_NIGHT, _INFRARED, _SHAKEN, _NOISY, _COMPRESSED = 0.16, 0.1, 0.06, 0.08, 0.1  # chances
_LAMPS = (1, 0.7, 0.35), (1, 0.9, 0.7), (1, 1, 1), (0.7, 0.85, 1), (0.8, 1, 0.8)
_GRAIN = np.random.default_rng(0).standard_normal((1024, 1024, 3), np.float32)


def filmed(pixels: Pixels, rng: Generator) -> Pixels:
    pixels = relit(pixels, rng)
    is_infrared, is_night = rng.random(2) < (_INFRARED, _NIGHT)
    if is_infrared:
        pixels = _in_infrared(pixels, rng)
        is_night = rng.random() < 0.6
    if is_night:
        pixels = _at_night(pixels, (1, 1, 1) if is_infrared else rng.choice(_LAMPS), rng)
    if rng.random() < _SHAKEN * (1 + 2 * is_night):
        pixels = cv2.blur(pixels, (int(rng.choice([3, 3, 5])), int(rng.choice([1, 1, 3]))))
    if is_night or rng.random() < _NOISY:
        pixels = _with_grain(pixels, is_infrared or rng.random() < 0.4, rng)
    if rng.random() < _COMPRESSED * (1 + 2 * is_night):
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 70))]
        pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_COLOR)
    return pixels


def _in_infrared(pixels: Pixels, rng: Generator) -> Pixels:
    """Grey, but not by brightness: leaves and dyed cloth turn pale, and at times dark is light."""
    mixture = 1 / 3 + (tilt := rng.normal(0, 0.7, 3)) - tilt.mean()
    grey = cv2.transform(pixels, np.tile(mixture, (3, 1)))
    return 255 - grey if rng.random() < 0.2 else grey


def _at_night(pixels: Pixels, lamp: tuple[float, ...], rng: Generator) -> Pixels:
    """Dark, with pools of light and a few glaring lamps."""
    height, width = pixels.shape[:2]
    tones = 255 * np.linspace(0, 1, 256)[:, None] ** rng.uniform(0.9, 1.7) * lamp
    pools = smooth_noise(width, height, rng, max(width, height) / rng.uniform(1, 4))[..., 0]
    light = cv2.exp(pools * np.float32(rng.uniform(0, 0.8)) + np.float32(rng.uniform(-1.4, 0.2)))
    dark = cv2.LUT(pixels, tones.astype(np.uint8)[None])
    dark = cv2.multiply(dark, cv2.merge([light] * 3), dtype=cv2.CV_8U)
    glare = np.zeros((height // 4 + 1, width // 4 + 1, 3), np.uint8)
    for _ in range(rng.integers(6)):
        colour = 255 * rng.choice([*_LAMPS, (1, 0.1, 0.1)]) if len(set(lamp)) > 1 else [255] * 3
        centre = rng.integers(glare.shape[1::-1]).tolist()
        cv2.circle(glare, centre, int(rng.integers(1, 3)), list(map(int, colour)), -1)
    glare = cv2.resize(cv2.GaussianBlur(glare, (0, 0), rng.uniform(0.5, 1.5)), (width, height))
    return cv2.add(dark, glare)


def _with_grain(pixels: Pixels, is_grey: bool, rng: Generator) -> Pixels:
    height, width = pixels.shape[:2]
    zoom = max(rng.uniform(1, 2), max(width, height) / 1000)
    rows, columns = max(int(height / zoom), 1), max(int(width / zoom), 1)
    top, left = rng.integers([1024 - rows, 1024 - columns])
    grain = _GRAIN[top : top + rows, left : left + columns]
    grain = cv2.resize(cv2.merge([grain[..., 0]] * 3) if is_grey else grain, (width, height))
    return cv2.addWeighted(pixels, 1, grain, rng.uniform(1, 12), 0, dtype=cv2.CV_8U)
