"""Any part of an image, grey or RGB, at any scale and angle."""

import math

import cv2
import numpy as np

from hmax import boxes as geometry
from hmax.types import Floats, Pixels

_OUTSIDE = (128,) * 3  # zero to the first layer
_LONGEST_STRIDE = 1.62  # sampling aliases near 2, so here it takes the next octave
_LARGEST_SIDE = 32_000  # that OpenCV warps from


class Octaves:
    """An image and its halvings, which are made when they are first needed."""

    def __init__(self, pixels: Pixels) -> None:
        self.pixels, (self.height, self.width) = pixels, pixels.shape[:2]
        self._halvings = {0: pixels}
        self._last = int(math.log2(min(self.height, self.width)))

    @property
    def is_blank(self) -> bool:
        pixels = self.pixels
        return all((part == pixels[0, 0]).all() for part in (pixels[::16, ::16], pixels))

    def warp(self, back: Floats, width: int, height: int, extend: bool = False) -> Pixels:
        """The pixels at the places to which the affine (2, 3) `back` takes the result's.

        Beyond the image they are grey, or with `extend` those of its edge.
        """
        (a, b, x), (c, d, y) = back.tolist()
        stride = math.sqrt(abs(a * d - b * c))
        octave = min(max(math.ceil(math.log2(stride / _LONGEST_STRIDE)), 0), self._last)
        source, shrink = self._octave(octave), 0.5**octave
        x, y = (x + (a + b) / 2) * shrink - 0.5, (y + (c + d) / 2) * shrink - 0.5
        a, b, c, d = a * shrink, b * shrink, c * shrink, d * shrink
        if max(source.shape) > _LARGEST_SIDE:
            left = min(max(int(x - abs(a) * width - abs(b) * height) - 2, 0), source.shape[1] - 1)
            top = min(max(int(y - abs(c) * width - abs(d) * height) - 2, 0), len(source) - 1)
            source = source[top : top + _LARGEST_SIDE, left : left + _LARGEST_SIDE]
            x, y = x - left, y - top
        warped = cv2.warpAffine(
            source,
            np.array([[a, b, x], [c, d, y]]),
            (width, height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE if extend else cv2.BORDER_CONSTANT,
            borderValue=_OUTSIDE,
        )
        return np.asarray(warped, np.uint8)

    def crops(self, areas: Floats, side: int) -> Pixels:
        """(areas, side, side, ...) each xyxy area as a square."""
        return np.stack([self.warp(back, side, side) for back in crop_transforms(areas, side)])

    def crop(self, box: Floats, side: int) -> Pixels:
        """As `crops` for one xyxy box, with nothing from beyond it."""
        left, top, right, bottom = np.rint(geometry.clip(box, self.width, self.height)).astype(int)
        left, top = min(left, self.width - 1), min(top, self.height - 1)
        part = Octaves(self.pixels[top : max(bottom, top + 1), left : max(right, left + 1)])
        return part.warp(
            np.eye(2, 3) * [[part.width], [part.height]] / side, side, side, extend=True
        )

    def _octave(self, octave: int) -> Pixels:
        if octave not in self._halvings:
            larger = self._octave(octave - 1)
            height, width = len(larger) // 2, larger.shape[1] // 2
            even = larger[: 2 * height, : 2 * width]
            halved = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
            self._halvings[octave] = np.asarray(halved, np.uint8)
        return self._halvings[octave]


def crop_transforms(areas: Floats, side: int) -> Floats:
    """(areas, 2, 3) from the pixels of a square to those of each xyxy area."""
    transforms = np.zeros((len(areas), 2, 3))
    transforms[:, [0, 1], [0, 1]] = geometry.wh(areas) / side
    transforms[:, :, 2] = areas[:, :2]
    return transforms
