"""Which of the first stage's windows reach the verifier."""

import numpy as np
from pydantic import Field

from hmax.boxes import Floats
from hmax.models.suppression import Indices, suppress_overlaps
from hmax.results import Record

_DUPLICATE_IOU = 0.5
_SURE = -0.3  # a window above this score always passes, so that a crowd loses no object
_LEAST_ROOM = 30


class Gate(Record):
    """
    Attributes:
        min_size: The size to search from, unless the caller gives one.
        threshold: No window below this score passes.
        quota: How many doubtful windows pass, for each `min_size` square that the image holds.
    """

    min_size: float = Field(ge=1)
    threshold: float
    quota: float = Field(ge=0)

    def let_through(self, boxes: Floats, scores: Floats, room: float) -> Indices:
        """The boxes that pass, best first. `room` is the image's area in `min_size` squares."""
        above = np.flatnonzero(scores >= self.threshold)
        boxes, scores = boxes[above], scores[above]
        quota = round(self.quota * (_LEAST_ROOM + room))
        limit = max(quota, int(np.count_nonzero(scores > _SURE)))
        kept = suppress_overlaps(boxes, scores, iou=_DUPLICATE_IOU, limit=limit)
        return above[kept[: max(quota, int(np.count_nonzero(scores[kept] > _SURE)))]]
