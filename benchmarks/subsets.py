"""Narrow what is scored. Each function keeps the samples' order and number, so predictions
made once can be scored against several subsets."""

from collections.abc import Sequence
from dataclasses import replace

from hmax.datasets import Sample


def only_images_with(samples: Sequence[Sample], label: str) -> list[Sample]:
    """Score the label only in images that have one that is not ignored."""
    return [
        sample
        if label in sample.object_labels
        else replace(sample, annotated=sample.annotated - {label})
        for sample in samples
    ]
