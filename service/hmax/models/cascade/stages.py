"""What the cascade asks of its two stages, and what passes between them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import Field

from hmax import boxes as geometry
from hmax.detections import FLOOR_SCORE, Detections
from hmax.features.explanation import Explanation
from hmax.models.detector import ScalePlan
from hmax.models.nms import SoftNmsSpec, soft_nms
from hmax.models.scales import SizeRange
from hmax.records import Spec
from hmax.threads import parallel_map
from hmax.types import Array, Boxes, Floats, Mask, Pixels

Image = TypeVar("Image")  # the pixels, in the form from which both stages resample

_BATCH = 12  # boxes whose maps stay in the cache together


class Proposals(NamedTuple):
    """Boxes for the labels that share a verifier.

    Attributes:
        scores: (boxes, labels).
        margins: (labels,) each one's best score less the threshold, whether or not it passed.
    """

    label_ids: Sequence[int]
    boxes: Floats
    scores: Floats
    margins: Sequence[float]


class Proposer(ABC, Generic[Image]):
    """The first stage: it looks everywhere, and proposes a few boxes."""

    sees_colour: bool

    @abstractmethod
    def prepare(self, pixels: Pixels) -> Image: ...

    @abstractmethod
    def plan(self, width: int, height: int, sizes: SizeRange) -> ScalePlan:
        """Of all labels, so that one's boxes do not depend on which others are wanted."""

    @abstractmethod
    def propose(self, image: Image, plan: ScalePlan, sizes: SizeRange) -> list[Proposals]: ...

    @abstractmethod
    def with_filters(self, **changes: float) -> Self:
        """With other values in its spec, such as `min_size`, `threshold` or `quota`."""


class ScoringSpec(Spec):
    """
    Attributes:
        share: The verifier's part in a score. The stages err in different ways, so both count.
        refine_above: A box with a higher score is scored again where it has moved to.
        refined_share: That second score's part in the verifier's.
        lowest_score: Of a detection.
        highest_rejected: The presence of a label that has no detection, at most.
        size_slack: How far beyond the sizes asked for a box may be refined.
    """

    largest_delta: float = Field(default=0.3, ge=0, le=4)
    share: float = 0.5
    refine_above: float = -0.45
    refined_share: float = 0.5
    lowest_score: float = Field(default=-5, gt=FLOOR_SCORE)
    highest_rejected: float = -5.01
    size_slack: float = Field(default=1.3, ge=1)
    nms: SoftNmsSpec = SoftNmsSpec()


class Verifier(ABC, Generic[Image]):
    """The second stage: it resamples each proposal, for a score and a better box."""

    spec: Any  # a `ScoringSpec`

    @property
    def listed_above(self) -> float:
        """A box is a detection only of the labels that give it more."""
        return -np.inf

    @abstractmethod
    def look(self, image: Image, boxes: Floats, again: bool) -> tuple[Array, Array]:
        """(boxes, labels) scores, and (boxes, 4) the deltas towards the object."""

    @abstractmethod
    def explain(self, image: Image, label_id: int, box: Floats) -> Explanation: ...

    def needs_second_look(self, proposed: Floats, moved: Floats, scores: Floats) -> Mask:
        return np.asarray(scores > self.spec.refine_above)

    def verify(self, image: Image, proposals: Proposals) -> list[Detections]:
        """Score the proposals, refine the promising ones once more, and suppress by label."""
        spec = self.spec
        if not len(proposals.boxes):
            return [self._rejected(margin) for margin in proposals.margins]
        first, boxes = self._score(image, proposals.boxes, again=False)
        scores = spec.share * first + (1 - spec.share) * proposals.scores
        best = scores.max(axis=1)
        if len(promising := np.flatnonzero(self.needs_second_look(proposals.boxes, boxes, best))):
            second, boxes[promising] = self._score(image, boxes[promising], again=True)
            scores[promising] += spec.share * (second - first[promising]) * spec.refined_share
        return [self._suppressed(boxes, of_label) for of_label in scores.T]

    def _score(self, image: Image, boxes: Floats, again: bool) -> tuple[Array, Boxes]:
        starts = range(0, len(boxes), _BATCH)
        batches = parallel_map(lambda at: self.look(image, boxes[at : at + _BATCH], again), starts)
        scores, deltas = map(np.concatenate, zip(*batches, strict=True))
        largest = self.spec.largest_delta
        return scores, geometry.decode_deltas(boxes, deltas.clip(-largest, largest))

    def _suppressed(self, boxes: Floats, scores: Floats) -> Detections:
        if not len(listed := np.flatnonzero(scores > self.listed_above)):
            return self._rejected(float(scores.max()) - self.listed_above)
        scores = np.maximum(scores[listed], self.spec.lowest_score)
        boxes, scores = soft_nms(boxes[listed], scores, self.spec.nms)
        return Detections(boxes, scores, float(scores[0]))

    def _rejected(self, margin: float) -> Detections:
        return Detections(presence=max(self.spec.highest_rejected + margin, FLOOR_SCORE))
