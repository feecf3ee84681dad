"""Parts of images to learn from, and their features."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from hmax.boxes import (
    centres,
    from_cxcywh,
    mirror,
    sizes,
)
from hmax.datasets import Dataset, Sample
from hmax.features.bank import Bank, Image
from hmax.images import read_pixels
from hmax.threads import parallel_map
from hmax.types import Array, Floats, Pixels

Output = TypeVar("Output")

_BATCH = 2000  # examples whose features are held twice over


@dataclass(frozen=True, eq=False)
class Example:
    """A box in a sample's image. A mirrored one is cut from the same place, and then flipped."""

    sample: Sample
    box: Floats
    mirrored: bool = False

    @classmethod
    def whole(cls, sample: Sample) -> "Example":
        return cls(sample, np.array([0, 0, sample.width, sample.height], np.float32))

    def reshaped(self, aspect: float) -> "Example":
        """The box of the same centre and area whose width is `aspect` times its height."""
        side = sizes(self.box) * np.sqrt([aspect, 1 / aspect])
        return replace(self, box=from_cxcywh(centres(self.box), side))


def objects_of(dataset: Dataset, label: str) -> list[Example]:
    """The label's boxes that are not ignored."""
    return [Example(sample, box) for sample in dataset.samples for box in sample.objects(label)]


def with_mirrors(examples: Sequence[Example]) -> list[Example]:
    return [*examples, *(replace(example, mirrored=True) for example in examples)]


def map_examples(
    function: Callable[[Pixels, Floats], Iterable[Output]],
    examples: Sequence[Example],
    colour: bool = False,
) -> list[Output]:
    """One output for each example, from `function(image, (n, 4) boxes)`, an image at a time."""
    by_image: dict[tuple[Sample, bool], list[int]] = defaultdict(list)
    for index, example in enumerate(examples):
        by_image[example.sample, example.mirrored].append(index)

    def run(key: tuple[Sample, bool]) -> list[tuple[int, Output]]:
        sample, mirrored = key
        pixels = read_pixels(sample.path, colour)
        boxes = np.array([examples[index].box for index in by_image[key]], np.float32)
        if mirrored:
            pixels, boxes = np.ascontiguousarray(pixels[:, ::-1]), mirror(boxes, sample.width)
        return list(zip(by_image[key], function(pixels, boxes), strict=True))

    outputs = dict(pair for pairs in parallel_map(run, by_image) for pair in pairs)
    return [outputs[index] for index in range(len(examples))]


def features_of(banks: Sequence[Bank[Image]], examples: Sequence[Example]) -> list[Array]:
    """For each bank, (examples, features)."""
    features = [np.empty((len(examples), bank.feature_count), np.float32) for bank in banks]

    def describe(pixels: Pixels, boxes: Floats) -> Iterable[tuple[Array, ...]]:
        pyramid = banks[0].prepare(pixels)
        return zip(*(bank.features(pyramid, boxes) for bank in banks), strict=True)

    for start in range(0, len(examples), _BATCH):
        rows = map_examples(describe, examples[start : start + _BATCH], banks[0].sees_colour)
        for matrix, columns in zip(features, zip(*rows, strict=True), strict=True):
            np.stack(columns, out=matrix[start : start + _BATCH])
    return features
