"""Whether a model should learn from colour."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from hmax.datasets import Sample
from hmax.images import read_rgb

_LOOKED_AT = 8  # images of each label
_LEAST_SPREAD = 12  # between a pixel's channels; compression leaves less on a grey picture
_LEAST_PIXELS = 20


def shows_colour(samples: Sequence[Sample], labels: Sequence[str]) -> bool:
    """Each label is seen in colour. One that is not would be learned as the lack of colour."""
    has_colour = cache(_has_colour)
    for label in labels:
        showing = [sample for sample in samples if label in sample.object_labels]
        if not any(map(has_colour, showing[:: -(-len(showing) // _LOOKED_AT)])):
            return False
    return True


def _has_colour(sample: Sample) -> bool:
    red, green, blue = cv2.split(read_rgb(sample.path))
    spread = np.maximum(cv2.absdiff(red, green), cv2.absdiff(green, blue))
    return bool(np.count_nonzero(spread > _LEAST_SPREAD) >= _LEAST_PIXELS)
