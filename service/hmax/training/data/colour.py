"""Whether a model should learn from colour."""

import logging
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from hmax.datasets import Sample
from hmax.images import read_rgb

logger = logging.getLogger("hmax")

_LOOKED_AT = 8  # images of each label
_LEAST_SPREAD = 12  # between a pixel's channels; compression leaves less on a grey picture
_LEAST_PIXELS = 20


def shows_colour(samples: Sequence[Sample], labels: Sequence[str]) -> bool:
    """Each label is seen in colour. One that is not would be learned as the lack of colour."""
    has_colour, grey = cache(_has_colour), []
    for label in labels:
        showing = [sample for sample in samples if label in sample.object_labels]
        spread = np.linspace(0, len(showing) - 1, _LOOKED_AT).round().astype(int)
        if not any(has_colour(showing[index]) for index in spread):
            grey.append(label)
    if 0 < len(grey) < len(labels):
        logger.warning(
            "%r is only in grey images, so the model sees no colour. If colour matters, "
            "add colour photos of it, or train it apart.",
            grey[0],
        )
    return not grey


def _has_colour(sample: Sample) -> bool:
    red, green, blue = cv2.split(read_rgb(sample.path))
    spread = np.maximum(cv2.absdiff(red, green), cv2.absdiff(green, blue))
    return bool(np.count_nonzero(spread > _LEAST_SPREAD) >= _LEAST_PIXELS)
