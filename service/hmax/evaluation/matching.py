"""Which detection found which object, and average precision, by COCO's protocol."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass

import numpy as np

from hmax.boxes import ioa, iou
from hmax.datasets import Sample
from hmax.detections import ByLabel, Detections
from hmax.evaluation.predictions import for_label
from hmax.types import Floats, Indices, Mask

COCO_OVERLAPS = np.linspace(0.5, 0.95, 10)
COCO_RECALLS = np.linspace(0, 1, 101)

# A detection's outcome is the index of the object that it found, or one of these.
FALSE = -1
IGNORED = -2


@dataclass(frozen=True, eq=False)
class Matches:
    """One label's objects and detections in the images that annotate it.

    Attributes:
        object_images, object_boxes: For each object, its index in `samples` and its box.
        images, found: The same for each detection, best first.
        outcomes: (overlaps, detections) at each of `COCO_OVERLAPS`, the first being 0.5.
    """

    samples: Sequence[Sample]
    object_images: Indices
    object_boxes: Floats
    images: Indices
    found: Detections
    outcomes: Indices

    def precision_curves(
        self, image_weights: Indices | None = None, overlaps: int | None = None
    ) -> Floats:
        """(overlaps, recalls) the interpolated precision. A row's mean is its AP.

        Each image counts so many times. NaN if that leaves no object. `overlaps` keeps only the
        first few.
        """
        if image_weights is None:
            image_weights = np.ones(len(self.samples), np.intp)
        objects, weights = image_weights[self.object_images].sum(), image_weights[self.images]
        outcomes = self.outcomes[:overlaps]
        curves = np.full((len(outcomes), len(COCO_RECALLS)), np.nan)
        for row, outcome in enumerate(outcomes if objects else ()):
            is_hit = outcome >= 0
            hits = np.cumsum(weights[is_hit])
            false = np.cumsum(weights * (outcome == FALSE))[is_hit]
            precision = np.append(hits / np.maximum(hits + false, 1), 0)
            envelope = np.maximum.accumulate(precision[::-1])[::-1]
            curves[row] = envelope[np.searchsorted(hits / objects, COCO_RECALLS)]
        return curves

    @property
    def ap50(self) -> float:
        return float(self.precision_curves(overlaps=1).mean())

    def counted(self) -> tuple[Detections, Mask]:
        """The detections that are not ignored at IoU 0.5, and which of them are right."""
        counts = self.outcomes[0] != IGNORED
        return self.found.take(counts), self.outcomes[0][counts] >= 0

    def object_confidences(self) -> Floats:
        """The confidence with which each object was found at IoU 0.5, or -1."""
        confidences = np.full(len(self.object_boxes), -1.0)
        is_hit = self.outcomes[0] >= 0
        confidences[self.outcomes[0][is_hit]] = self.found.confidences[is_hit]
        return confidences


def scorable_labels(samples: Sequence[Sample]) -> list[str]:
    """Those with an object in an image that annotates them."""
    return sorted(
        {label for sample in samples for label in sample.object_labels & sample.annotated}
    )


def match(samples: Sequence[Sample], predictions: Sequence[ByLabel], label: str) -> Matches:
    """Match one label, in the samples that annotate it. There is at least one."""
    pairs = for_label(samples, predictions, label)
    objects, ranked, outcomes, objects_so_far = [], [], [], 0
    for sample, found in pairs:
        objects.append(sample.objects(label))
        ranked.append(found.take(np.argsort(-found.scores, kind="stable")))
        outcome = _match_image(ranked[-1].boxes, objects[-1], sample.ignored_boxes(label))
        outcomes.append(np.where(outcome >= 0, outcome + objects_so_far, outcome))
        objects_so_far += len(objects[-1])
    every = Detections.join(ranked)
    order = np.argsort(-every.scores, kind="stable")
    return Matches(
        samples=[sample for sample, _ in pairs],
        object_images=_owners(objects),
        object_boxes=np.concatenate(objects),
        images=_owners(ranked)[order],
        found=every.take(order),
        outcomes=np.concatenate(outcomes, axis=1)[:, order],
    )


def _owners(groups: Sequence[Sized]) -> Indices:
    return np.repeat(np.arange(len(groups)), [len(group) for group in groups])


def _match_image(boxes: Floats, objects: Floats, ignored: Floats) -> Indices:
    """(overlaps, boxes) outcomes. From the best down, a box takes the closest free object."""
    boxes = boxes.astype(np.float64)
    overlaps = iou(boxes, objects.astype(np.float64))
    share_ignored = ioa(boxes, ignored).max(axis=1, initial=0)  # they are COCO's crowds
    outcomes = np.where(share_ignored >= COCO_OVERLAPS[:, None], IGNORED, FALSE)
    for outcome, least in zip(outcomes, COCO_OVERLAPS, strict=True):
        free = np.where(overlaps >= least, overlaps, 0)
        for box in np.flatnonzero(free.any(axis=1)):
            if free[box].any():
                outcome[box] = free[box].argmax()
                free[:, outcome[box]] = 0
    return outcomes
