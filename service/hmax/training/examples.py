"""Parts of images to learn from: a label's objects, and background of the same shapes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from hmax.boxes import Floats, areas, around, centres, intersections, iou, shifted, sides, sizes
from hmax.datasets import Dataset, Sample
from hmax.errors import DatasetError
from hmax.features.pyramid import Grey
from hmax.images import read_grey
from hmax.threads import parallel_map

Output = TypeVar("Output")

_MOST_OVERLAP = 0.2  # of the smaller of a background box and an object
_NEAR_MISS_IOU = 0.4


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
        return replace(self, box=around(centres(self.box), side))

    def cut(self, grey: Grey, width: int, height: int) -> Grey:
        """The box, resized. Beyond the image's border, the image is reflected."""
        left, top, right, bottom = np.rint(self.box).astype(int).tolist()
        rows = _reflected(top, max(bottom, top + 1), grey.shape[0])
        columns = _reflected(left, max(right, left + 1), grey.shape[1])
        part = grey[rows][:, columns[::-1] if self.mirrored else columns]
        method = cv2.INTER_CUBIC if width > part.shape[1] else cv2.INTER_AREA
        return np.asarray(cv2.resize(part, (width, height), interpolation=method), np.uint8)


def _reflected(start: int, end: int, length: int) -> NDArray[np.intp]:
    positions = np.arange(start, end) % (2 * length)
    return np.minimum(positions, 2 * length - 1 - positions)


def objects_of(dataset: Dataset, label: str) -> list[Example]:
    """The label's boxes that are not ignored."""
    return [
        Example(sample, box)
        for sample in dataset.samples
        for box in sample.boxes[sample.has_label(label) & ~sample.ignored]
    ]


def with_mirrors(examples: Sequence[Example]) -> list[Example]:
    return [*examples, *(replace(example, mirrored=True) for example in examples)]


def at_most(examples: list[Example], count: int, rng: np.random.Generator) -> list[Example]:
    return [examples[index] for index in np.sort(rng.permutation(len(examples))[:count])]


def background_for(
    dataset: Dataset, label: str, like: Sequence[Example], count: int, rng: np.random.Generator
) -> list[Example]:
    """Up to `count` parts of images that lack the label.

    Crops are taken whole. The rest are random boxes in photos, with the sides of those in `like`.
    """
    usable = [sample for sample in dataset.samples if label in sample.annotated]
    crops = [sample for sample in usable if sample.is_crop and not sample.has_label(label).any()]
    photos = [sample for sample in usable if not sample.is_crop]
    found = at_most(list(map(Example.whole, crops)), count // 2 if photos else count, rng)
    for _ in range(10 * count if photos else 0):
        if len(found) == count:
            break
        sample = photos[rng.integers(len(photos))]
        extent, side = (
            np.array([sample.width, sample.height]),
            sides(like[int(rng.integers(len(like)))].box),
        )
        side = side * min(1, (extent / side).min())
        box = around(side / 2 + rng.random(2) * (extent - side), side)
        objects = sample.boxes[sample.has_label(label)]
        shared = intersections(box[None], objects)[0]
        if (shared <= _MOST_OVERLAP * np.minimum(areas(objects), areas(box))).all():
            found.append(Example(sample, box))
    if len(found) < 2:
        raise DatasetError(
            f"Training needs at least two images without a {label!r}: add them in a folder "
            "named background, or give a folder of photos as --negatives."
        )
    return found


def near_misses(
    objects: Sequence[Example], label: str, count: int, rng: np.random.Generator
) -> list[Example]:
    """Up to `count` boxes on objects in photos, but too large, too small or off centre."""
    in_photos = [example for example in objects if not example.sample.is_crop]
    found: list[Example] = []
    for _ in range(10 * count if in_photos else 0):
        example = in_photos[rng.integers(len(in_photos))]
        growth = rng.uniform(-0.8, 0.8)
        box = shifted(example.box, np.array([*rng.normal(0, 0.2, 2), growth, growth]))
        boxes = example.sample.boxes[example.sample.has_label(label)]
        if iou(box[None], np.vstack([boxes, example.box])).max() < _NEAR_MISS_IOU:
            found.append(Example(example.sample, box))
    return found[:count]


def map_examples(
    function: Callable[[Example, Grey], Output], examples: Sequence[Example]
) -> list[Output]:
    """`function(example, its whole image)` for each, in parallel. An image is decoded once."""
    by_sample: dict[Sample, list[int]] = defaultdict(list)
    for index, example in enumerate(examples):
        by_sample[example.sample].append(index)

    def run(sample: Sample) -> list[tuple[int, Output]]:
        grey = read_grey(sample.path)
        return [(index, function(examples[index], grey)) for index in by_sample[sample]]

    outputs = dict(pair for pairs in parallel_map(run, by_sample) for pair in pairs)
    return [outputs[index] for index in range(len(examples))]


def folds_of(
    examples: Sequence[Example], classes: NDArray[np.integer], count: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """(n,) a fold for each example, the same for all of one image, and even within each class."""
    highest: dict[Sample, int] = {}
    for example, own in zip(examples, classes.tolist(), strict=True):
        highest[example.sample] = max(own, highest.get(example.sample, own))
    samples = list(highest)
    dealt = np.lexsort((rng.random(len(samples)), np.array(list(highest.values()))))
    fold = {samples[index]: turn % count for turn, index in enumerate(dealt.tolist())}
    return np.array([fold[example.sample] for example in examples], np.intp)
