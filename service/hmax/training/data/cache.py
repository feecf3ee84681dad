"""Training images, decoded no larger than the detector needs and kept within a memory limit."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from hmax import boxes as geometry
from hmax.datasets import Sample
from hmax.features.dictionary.resampling import Octaves
from hmax.images import read_pixels
from hmax.types import Pixels

# A crop says nothing about its object's size in a photo, so it is taken to be at most this.
CROP_SIZE = 63.25

_CACHE_BYTES = 300_000_000
_SHARP_SIZE = 48  # an object of this size has all the detail that the verifier uses
_SHARP_ENOUGH = 0.6  # of that, to spare decoding an image again


@dataclass(frozen=True, eq=False)
class LabelledImage:
    """
    Attributes:
        sample: With its size and boxes in these pixels.
        min_size: The size to search from, in these pixels.
    """

    pixels: Pixels
    sample: Sample
    min_size: float

    @cached_property
    def octaves(self) -> Octaves:
        return Octaves(self.pixels)

    def mirrored(self) -> Self:
        boxes = geometry.mirror(self.sample.boxes, self.sample.width)
        return self._showing(cv2.flip(self.pixels, 1), boxes, 1)

    def resized(self, scale: float) -> Self:
        width, height = (max(round(side * scale), 1) for side in self.pixels.shape[1::-1])
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        pixels = cv2.resize(self.pixels, (width, height), interpolation=method)
        boxes = self.sample.boxes * ([width / self.sample.width, height / self.sample.height] * 2)
        return self._showing(pixels, boxes, scale)

    def _showing(self, pixels: ArrayLike, boxes: ArrayLike, scale: float) -> Self:
        """The same objects, in other pixels."""
        pixels, moved = np.ascontiguousarray(pixels, np.uint8), np.asarray(boxes, np.float32)
        sample = replace(self.sample, width=pixels.shape[1], height=len(pixels), boxes=moved)
        return type(self)(pixels, sample, self.min_size * scale)


class ImageCache:
    """Keeps the first images that fit. Passes go through them all, so evicting would not help."""

    def __init__(self, min_size: float, colour: bool) -> None:
        self._min_size, self._colour = min_size, colour
        self._kept: dict[Sample, LabelledImage] = {}
        self._bytes = 0
        self._lock = threading.Lock()

    def read(self, sample: Sample) -> LabelledImage:
        if image := self._kept.get(sample):
            return image
        image = LabelledImage(read_pixels(sample.path, self._colour), sample, self._min_size)
        if (scale := self._scale(sample)) < 1:
            image = image.resized(scale)
        self._keep(sample, image)
        return image

    def __contains__(self, sample: Sample) -> bool:
        return sample in self._kept

    def resized(self, min_size: float) -> Self:
        """A cache for another smallest size, with those images that are sharp enough for it."""
        cache = type(self)(min_size, self._colour)
        for sample, image in self._kept.items():
            scale, wanted = image.sample.width / sample.width, cache._scale(sample)
            if scale >= _SHARP_ENOUGH * wanted:
                image = replace(image, min_size=min_size * scale)
                cache._keep(sample, image.resized(wanted / scale) if scale > 2 * wanted else image)
        return cache

    def _keep(self, sample: Sample, image: LabelledImage) -> None:
        with self._lock:
            if self._bytes + image.pixels.nbytes <= _CACHE_BYTES:
                self._kept[sample] = image
                self._bytes += image.pixels.nbytes

    def fits(self, samples: Iterable[Sample]) -> bool:
        """All of them could be kept."""
        pixels = sum(one.width * one.height * self._scale(one) ** 2 for one in samples)
        return pixels * (3 if self._colour else 1) <= _CACHE_BYTES

    def _scale(self, sample: Sample) -> float:
        if not sample.is_crop:
            return min(1, _SHARP_SIZE / self._min_size)
        if len(sample.boxes):
            return min(1, CROP_SIZE / float(geometry.sizes(sample.boxes[0])))
        return min(1, 1000 / max(sample.width, sample.height))
