"""What the folds' fits find in scenes that they never saw, and how cheap a search may be."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hmax.datasets import Sample
from hmax.detections import ByLabel
from hmax.evaluation.matching import Matches, match, scorable_labels
from hmax.models.cascade.detector import CascadeDetector
from hmax.results import Options
from hmax.threads import parallel_map
from hmax.training.cascade.learner import Learner
from hmax.training.cascade.scenes import Scene

HeldOut = tuple[CascadeDetector, Scene]  # a scene, with a detector that never saw it
Filters = Mapping[str, float]  # for `CascadeDetector.with_filters`

_LEAST_OBJECTS = 40  # to show that a cheaper search loses nothing
_EASY = 0.85  # the AP50 below which a search needs all that it can get
_MOST_LOST = 0.04  # the share of the objects, as the mean over the labels
_MOST_AP50_LOST = 0.02
_SHRINKS, _LEAST_NATIVE_SIZE = (0.75, 0.56), 11
_THRESHOLDS, _QUOTAS = (-0.7, -0.5), (0.02, 0.01)


class Validation(NamedTuple):
    """
    Attributes:
        samples, predictions: Of each held-out scene.
        matches: Of each label that they can score.
    """

    samples: Sequence[Sample]
    predictions: Sequence[ByLabel]
    matches: dict[str, Matches]

    @property
    def ap50(self) -> float:
        return float(np.mean([matches.ap50 for matches in self.matches.values()]))


class Validator:
    def __init__(self, learner: Learner, held_out: Sequence[HeldOut], seed: int) -> None:
        self._learner, self._held_out, self._seed = learner, held_out, seed

    def cheapest(self) -> tuple[Filters, Validation]:
        """A coarser and stricter first stage, as far as photos show that it loses little."""
        filters: Filters = {}
        first = latest = self._validate(filters)
        labels, least = self._learner.plan.labels, self._learner.plan.cells.least_size
        objects = sum(len(matches.object_boxes) for matches in first.matches.values())
        in_photos = scorable_labels([sample for sample in first.samples if not sample.is_crop])
        if objects < _LEAST_OBJECTS or not set(labels) <= set(in_photos) or first.ap50 < _EASY:
            return filters, first
        sizes = [least * shrink for shrink in _SHRINKS if least * shrink >= _LEAST_NATIVE_SIZE]
        for ladder in (
            [{"native_size": size, "least_size": size} for size in sizes],
            [{"threshold": threshold} for threshold in _THRESHOLDS],
            [{"quota": quota} for quota in _QUOTAS],
        ):
            for changes in ladder:
                trial = self._validate({**filters, **changes})
                if _is_worse(trial, first):
                    break
                filters, latest = {**filters, **changes}, trial
        return filters, latest

    def _validate(self, filters: Filters) -> Validation:
        plan, cache = self._learner.plan, self._learner.cache

        def predict(index: int) -> tuple[Sample, ByLabel]:
            detector, scene = self._held_out[index]
            image = scene.image(cache, plan.mirror, np.random.default_rng([self._seed, index]))
            searching = detector.with_filters(**filters, min_size=image.min_size)
            return image.sample, searching.find(image.pixels, Options(min_confidence=0))

        pairs = parallel_map(predict, range(len(self._held_out)))
        samples, predictions = [sample for sample, _ in pairs], [found for _, found in pairs]
        in_photos = scorable_labels([sample for sample in samples if not sample.is_crop])
        # Mosaics are easy, so they count only for a label that no photo can score.
        samples = [
            replace(sample, annotated=sample.annotated.difference(in_photos))
            if sample.is_crop
            else sample
            for sample in samples
        ]
        scorable = [label for label in plan.labels if label in scorable_labels(samples)]
        return Validation(
            samples, predictions, {label: match(samples, predictions, label) for label in scorable}
        )


def _is_worse(new: Validation, old: Validation) -> bool:
    """Objects that are gained do not make up for those lost, as both may be chance."""
    lost = [
        np.mean((before.object_confidences() >= 0.5) & (after.object_confidences() < 0.3))
        for before, after in zip(old.matches.values(), new.matches.values(), strict=True)
    ]
    return bool(np.mean(lost) > _MOST_LOST or new.ap50 < old.ap50 - _MOST_AP50_LOST)
