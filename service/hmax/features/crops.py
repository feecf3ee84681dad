"""A box of an image as an image of its own."""

import cv2
import numpy as np

from hmax.types import Floats, Indices, Pixels


def crop_and_resize(
    pixels: Pixels, box: Floats, width: int, height: int, most_averaged: int = 8
) -> Pixels:
    """The xyxy box, resized. Beyond its border, the image is reflected.

    Along an axis, about `most_averaged` pixels go into each one of the result; more are skipped.
    """
    left, top, right, bottom = np.rint(box).astype(int).tolist()
    rows = _reflected(top, max(bottom, top + 1), pixels.shape[0], most_averaged * height)
    columns = _reflected(left, max(right, left + 1), pixels.shape[1], most_averaged * width)
    method = cv2.INTER_CUBIC if width > len(columns) else cv2.INTER_AREA
    part = pixels.take(rows, axis=0).take(columns, axis=1)
    return np.asarray(cv2.resize(part, (width, height), interpolation=method), np.uint8)


def _reflected(start: int, end: int, length: int, wanted: int) -> Indices:
    positions = np.arange(start, end, max((end - start) // wanted, 1)) % (2 * length)
    return np.minimum(positions, 2 * length - 1 - positions)
