"""A pool of random prototypes, and its C2 features."""

from collections.abc import Callable, Sequence

import numpy as np

from hmax.errors import DatasetError
from hmax.features.c1 import C1
from hmax.features.prototypes import Form, Prototypes, sample_prototypes
from hmax.threads import parallel_map


def sample_pool(
    pyramid_of: Callable[[int], C1],
    images: Sequence[int],
    count: int,
    form: Form,
    rng: np.random.Generator,
) -> Prototypes:
    """`count` patches in a random order, as evenly as can be from the C1 of each of `images`."""
    shares = np.bincount(np.arange(count) % len(images), minlength=len(images))
    draws = zip(rng.permutation(images), shares, rng.spawn(len(images)), strict=True)
    drawn = parallel_map(
        lambda draw: sample_prototypes(pyramid_of(draw[0]), draw[1], form, draw[2]),
        [draw for draw in draws if draw[1]],
    )
    patches = [patch for own in drawn for patch in own]
    if not patches:
        raise DatasetError("The images are too small or too narrow to cut a prototype from.")
    return Prototypes.join([patches[index] for index in rng.permutation(len(patches))])
