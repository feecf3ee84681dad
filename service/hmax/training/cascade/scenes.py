"""Photos as they are, and crops pasted into mosaics, so that one trainer serves both."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from hmax.datasets import Sample
from hmax.training.data.cache import ImageCache, LabelledImage
from hmax.training.data.mosaics import CROPS_A_MOSAIC, make_mosaic


@dataclass(frozen=True, eq=False)
class Scene:
    """One photo and those to make collages with, or crops and the backgrounds to paste them on."""

    samples: Sequence[Sample]
    others: Sequence[Sample]

    @property
    def is_mosaic(self) -> bool:
        return self.samples[0].is_crop and bool(self.samples[0].labels)

    @property
    def objects(self) -> Counter[str]:
        return Counter(
            label for sample in self.samples for label in compress(sample.labels, ~sample.ignored)
        )

    def image(self, cache: ImageCache, mirror: bool, rng: np.random.Generator) -> LabelledImage:
        """A mosaic is a new one each time."""
        if self.is_mosaic:
            return make_mosaic(cache, self.samples, self.others, mirror, rng)
        return cache.read(self.samples[0])

    def partners(self, cache: ImageCache, rng: np.random.Generator) -> list[LabelledImage]:
        """Three photos for a collage."""
        return [cache.read(self.others[index]) for index in rng.integers(len(self.others), size=3)]


def scenes_of(samples: Sequence[Sample]) -> list[Scene]:
    photos = [sample for sample in samples if not sample.is_crop]
    with_objects = [photo for photo in photos if photo.object_labels]
    scenes = [Scene([photo], with_objects) for photo in photos]
    crops: dict[tuple[str, frozenset[str]], list[Sample]] = {}
    for sample in samples:
        if sample.is_crop and len(sample.boxes):
            crops.setdefault((sample.source, sample.annotated), []).append(sample)
    for (_, annotated), group in crops.items():
        backgrounds = [
            sample
            for sample in samples
            if sample.annotated >= annotated and annotated.isdisjoint(sample.labels)
        ]
        count = math.ceil(len(group) / CROPS_A_MOSAIC)
        scenes += [Scene(group[index::count], backgrounds) for index in range(count)]
    if not crops:  # crops of background are then in no mosaic
        scenes += [Scene([sample], ()) for sample in samples if sample.is_crop]
    return scenes
