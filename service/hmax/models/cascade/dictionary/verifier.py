"""A second stage that runs the dictionary on each proposal, stretched to a square."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from hmax import boxes as geometry
from hmax.features.dictionary.explanation import explain_by_occlusion
from hmax.features.dictionary.network import Network
from hmax.features.dictionary.resampling import Octaves
from hmax.features.explanation import Explanation
from hmax.models.cascade.dictionary.proposals import BOX_OUTPUTS, OUTPUT_UNIT
from hmax.models.cascade.stages import ScoringSpec, Verifier
from hmax.models.nms import nms
from hmax.types import Array, Boxes, Floats, Mask, Pixels

_MIRRORED_DELTAS = np.array([-1, 1, 1, 1], np.float32)


class CropSpec(ScoringSpec):
    """
    Attributes:
        output: The head's map, which has one cell for a crop.
        context: A crop's sides, in those of its box.
        mirror: The second look is at the mirror image, so that the two err differently.
        listed_above: A box is a detection only of the labels that give it more.
        settled_delta, settled_above: A box that the first look moves by less than this share of
            its sides, and scores above this, gets no second.
        duplicate_iou: Nor does one that has moved to this IoU with a better one.
    """

    output: int
    side: Literal[64] = 64
    context: float = Field(ge=1, le=4)
    mirror: bool
    listed_above: float
    settled_delta: float
    settled_above: float
    duplicate_iou: float

    def areas(self, boxes: Floats) -> Boxes:
        return geometry.from_cxcywh(geometry.centres(boxes), geometry.wh(boxes) * self.context)


@dataclass(frozen=True, eq=False)
class CropVerifier(Verifier[Octaves]):
    spec: CropSpec
    network: Network
    labels: int

    @property
    def listed_above(self) -> float:
        return self.spec.listed_above

    def look(self, image: Octaves, boxes: Floats, again: bool) -> tuple[Array, Array]:
        areas, mirror = self.spec.areas(boxes), again and self.spec.mirror
        crops = image.crops(areas[:, [2, 1, 0, 3]] if mirror else areas, self.spec.side)
        outputs = self._outputs(crops)
        deltas = outputs[:, :BOX_OUTPUTS]
        return outputs[:, BOX_OUTPUTS:], deltas * _MIRRORED_DELTAS if mirror else deltas

    def needs_second_look(self, proposed: Floats, moved: Floats, scores: Floats) -> Mask:
        shift = (np.abs(moved - proposed) / np.tile(geometry.wh(proposed), 2)).max(axis=1)
        is_settled = (shift < self.spec.settled_delta) & (scores > self.spec.settled_above)
        is_best = np.zeros(len(moved), np.bool_)
        is_best[nms(moved, scores, iou=self.spec.duplicate_iou)] = True
        is_best[is_settled] = False
        return super().needs_second_look(proposed, moved, scores) & is_best

    def explain(self, image: Octaves, label_id: int, box: Floats) -> Explanation:
        def score(crops: Pixels) -> Array:
            return self.spec.share * self._outputs(crops)[:, BOX_OUTPUTS + label_id]

        return explain_by_occlusion(image, self.spec.areas(box), self.spec.side, score)

    def _outputs(self, crops: Pixels) -> Array:
        outputs = self.network.run(crops)[0][:, 0, 0, : BOX_OUTPUTS + self.labels]
        return outputs * np.float32(1 / OUTPUT_UNIT)
