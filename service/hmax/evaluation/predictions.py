"""A model's answers for labelled images."""

from collections.abc import Sequence
from typing import Any

from hmax.datasets import Sample
from hmax.detections import ByLabel, Detections
from hmax.models.base import Model
from hmax.results import Options
from hmax.threads import parallel_map


def predict(model: Model, samples: Sequence[Sample], **options: Any) -> list[ByLabel]:
    """All that the model finds in each sample at any confidence, with `detect`'s other options."""
    checked = Options.checked(min_confidence=0, **options)
    return parallel_map(lambda sample: model.find(sample.path, checked), samples)


def for_label(
    samples: Sequence[Sample], predictions: Sequence[ByLabel], label: str
) -> list[tuple[Sample, Detections]]:
    """The images that annotate a label, each with its detections of it."""
    return [
        (sample, by_label.get(label, Detections()))
        for sample, by_label in zip(samples, predictions, strict=True)
        if label in sample.annotated
    ]
