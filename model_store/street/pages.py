"""Drawn negatives: pages and screens of text, tables, plots and icons."""

import string

import cv2
import numpy as np

from hmax.types import Pixels
from model_store.dictionary.drawing import any_colour, print_on

Generator = np.random.Generator

_SMALLEST_PANEL = 40
_GLYPHS = list(string.ascii_letters + string.digits + "@&%#$?!()[]")


def draw_page(width: int, height: int, rng: Generator) -> Pixels:
    page = np.empty((height, width, 3), np.uint8)
    page[:] = _ground(rng)
    _fill(page, rng)
    return page


def _fill(panel: Pixels, rng: Generator) -> None:
    """Split it in two, or draw one thing in it."""
    if min(panel.shape[:2]) < 8:
        return
    axis = int(rng.random() < panel.shape[1] / sum(panel.shape[:2]))
    if panel.shape[axis] > _SMALLEST_PANEL * 2 ** rng.uniform(0.5, 4):
        for part in np.split(panel, [int(panel.shape[axis] * rng.uniform(0.15, 0.85))], axis):
            _fill(part, rng)
        return
    if rng.random() < 0.25:
        panel[:] = _ground(rng)
    margin = int(rng.integers(min(panel.shape[:2]) // 8 + 1))
    inner = panel[margin : len(panel) - margin, margin : panel.shape[1] - margin]
    drawing = inner.copy()  # OpenCV draws only on contiguous arrays
    rng.choice([print_on, print_on, _table, _plot, _bars, _icons, _heading])(drawing, rng)
    inner[:] = drawing


def _table(panel: Pixels, rng: Generator) -> None:
    print_on(panel, rng)
    ground, ink, pitch = panel[0, 0].copy(), _ink(panel, rng), rng.integers(25, 120)
    panel[:, np.arange(panel.shape[1]) % pitch > pitch * rng.uniform(0.3, 0.9)] = ground
    panel[:: rng.integers(8, 60)] = ink
    if rng.random() < 0.6:
        panel[:, ::pitch] = ink


def _plot(panel: Pixels, rng: Generator) -> None:
    height, width = panel.shape[:2]
    cv2.rectangle(panel, (0, 0), (width - 1, height - 1), _ink(panel, rng))
    for _ in range(rng.integers(1, 5)):
        walk = np.cumsum(rng.normal(0, 1, count := int(2 ** rng.uniform(2, 7))))
        ys = (walk - walk.min()) / np.ptp(walk) * height * rng.uniform(0.4, 1)
        points = np.int32(np.column_stack([np.linspace(0, width, count), height - ys]))
        ink, thickness = any_colour(rng).tolist(), int(rng.integers(1, 4))
        if (style := rng.random()) < 0.6:
            cv2.polylines(panel, [points], False, ink, thickness, cv2.LINE_AA)
        elif style < 0.75:
            cv2.fillPoly(panel, [np.int32([*points, (width, height), (0, height)])], ink)
        for point in points.tolist() if style > 0.5 else ():
            cv2.circle(panel, point, thickness + 1, ink, -1, cv2.LINE_AA)


def _bars(panel: Pixels, rng: Generator) -> None:
    bars = panel if rng.random() < 0.6 else np.rot90(panel)
    inks = [any_colour(rng) for _ in range(rng.integers(1, 4))]
    for number, bar in enumerate(np.array_split(bars, rng.integers(3, 20), axis=1)):
        bar[rng.integers(len(bar)) :, : int(0.7 * bar.shape[1])] = inks[number % len(inks)]


def _icons(panel: Pixels, rng: Generator) -> None:
    """Discs, rings, slices and buttons, some with a sign on them."""
    side = int(min(2 ** rng.uniform(3.5, 7.5), *panel.shape[:2]))
    for row, column in np.ndindex(len(panel) // side, panel.shape[1] // side):
        x, y = side * column + side // 2, side * row + side // 2
        radius, ink = int(side * rng.uniform(0.25, 0.48)), any_colour(rng).tolist()
        thickness = int(rng.choice([-1, -1, 1, 1 + side // 12]))
        if (shape := rng.random()) < 0.4:
            tall = int(radius * rng.uniform(0.3, 1))
            cv2.rectangle(panel, (x - radius, y - tall), (x + radius, y + tall), ink, thickness)
        else:
            angle = 360 if shape < 0.85 else rng.uniform(60, 300)
            cv2.ellipse(panel, (x, y), (radius, radius), 0, 0, angle, ink, thickness, cv2.LINE_AA)
        if rng.random() < 0.5:
            place, ink = (x - radius // 2, y + radius // 2), any_colour(rng).tolist()
            cv2.putText(panel, rng.choice(_GLYPHS), place, 0, radius / 24, ink, 2, cv2.LINE_AA)


def _heading(panel: Pixels, rng: Generator) -> None:
    tall, text = min(len(panel), 2 ** rng.uniform(4, 7)), "".join(rng.choice(_GLYPHS, 20))
    font, thickness = int(rng.integers(8)), int(rng.integers(1, 2 + tall // 12))
    place = 0, int(0.8 * tall)
    cv2.putText(panel, text, place, font, tall / 34, _ink(panel, rng), thickness, cv2.LINE_AA)


def _ground(rng: Generator) -> list[float]:
    grey = rng.choice([255, 255, 255, 240, 220, 30])
    return any_colour(rng).tolist() if rng.random() < 0.2 else [grey] * 3


def _ink(panel: Pixels, rng: Generator) -> list[float]:
    plain = [20 if panel[0, 0].mean() > 110 else 235] * 3
    return any_colour(rng).tolist() if rng.random() < 0.3 else plain
