"""The cascade as a whole: propose, then verify."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from hmax import boxes as geometry
from hmax.detections import FLOOR_SCORE, Detections
from hmax.features.explanation import Explanation
from hmax.models.base import State
from hmax.models.calibration import Calibration
from hmax.models.card import ModelCard
from hmax.models.cascade.dictionary import spec as dictionary_spec
from hmax.models.cascade.dictionary.proposals import CellProposer
from hmax.models.cascade.hog import spec as hog_spec
from hmax.models.cascade.hog.proposals import TemplateProposer
from hmax.models.cascade.stages import Proposals, ScoringSpec, Verifier
from hmax.models.detector import Detector, ScalePlan
from hmax.models.registry import Method
from hmax.models.scales import SizeRange
from hmax.threads import parallel_map
from hmax.types import Pixels


class CascadeDetector(Detector[Verifier[Any]]):
    """It has a verifier for each label, and labels may share one."""

    method = Method.CASCADE

    def __init__(
        self,
        card: ModelCard,
        calibrations: Sequence[Calibration],
        proposer: CellProposer | TemplateProposer,
        verifiers: Sequence[Verifier[Any]],
    ) -> None:
        super().__init__(card, calibrations, verifiers)
        self.proposer, self.sees_colour = proposer, proposer.sees_colour
        if isinstance(proposer, CellProposer):
            self.least_format, self.growth = 2, proposer.spec.growth

    def plan(
        self, width: int, height: int, label_ids: Sequence[int], sizes: SizeRange
    ) -> ScalePlan:
        plan = self.proposer.plan(width, height, sizes)
        return {label_id: plan[label_id] for label_id in label_ids}

    def scan(self, pixels: Pixels, plan: ScalePlan, sizes: SizeRange) -> list[Detections]:
        image: Any = self.proposer.prepare(pixels)

        def verify(proposals: Proposals) -> dict[int, Detections]:
            found = self.parts[proposals.label_ids[0]].verify(image, proposals)
            return dict(zip(proposals.label_ids, found, strict=True))

        found = ChainMap(*parallel_map(verify, self.proposer.propose(image, plan, sizes)))
        return [_within(found[label_id], sizes, self.parts[label_id].spec) for label_id in plan]

    def with_filters(self, **changes: float) -> Self:
        """The same model, with `Proposer.with_filters`."""
        proposer = self.proposer.with_filters(**changes)
        return type(self)(self.card, self.calibrations, proposer, self.parts)

    def warm_up(self) -> None:
        """Noise may pass no filter, and would then leave the verifier cold."""
        Detector.warm_up(self.with_filters(min_size=40, threshold=FLOOR_SCORE, quota=0.1))

    def explain(self, pixels: Pixels, label_id: int, box: Sequence[float]) -> Explanation:
        return self.parts[label_id].explain(self.proposer.prepare(pixels), label_id, np.array(box))

    def method_state(self) -> State:
        if isinstance(self.proposer, CellProposer):
            return dictionary_spec.pack(self.proposer, self.parts)
        return hog_spec.pack(self.proposer, self.parts)

    @classmethod
    def from_method_state(
        cls, card: ModelCard, calibrations: Sequence[Calibration], state: State
    ) -> Self:
        if "dictionary" in state[0]:
            return cls(card, calibrations, *dictionary_spec.unpack(state, len(card.labels)))
        return cls(card, calibrations, *hog_spec.unpack(state))


def _within(found: Detections, sizes: SizeRange, spec: ScoringSpec) -> Detections:
    """Drop the boxes that refinement took well outside the sizes asked for."""
    if not len(found) or not sizes.is_given:
        return found
    (low, high), size = sizes.limits, geometry.sizes(found.boxes)
    found = found.take((size * spec.size_slack >= low) & (size / spec.size_slack <= high))
    return replace(found, presence=float(found.scores.max(initial=spec.highest_rejected)))
