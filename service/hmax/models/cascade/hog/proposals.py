"""A first stage of coarse templates on HOG C1."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from typing import Any, Self

import numpy as np
from pydantic import Field

from hmax import boxes as geometry
from hmax.detections import Detections
from hmax.features.hog.c1 import HogSpec
from hmax.features.pyramid import Pyramid, build_pyramid
from hmax.models.cascade.hog.templates import DELTAS, SCORE, TEMPLATE, WINDOW, Templates, find_peaks
from hmax.models.cascade.stages import Proposals, Proposer
from hmax.models.detector import ScalePlan
from hmax.models.nms import nms
from hmax.models.scales import Scales, SizeRange, pixel_limit, rising, spanning
from hmax.records import Spec
from hmax.threads import parallel_map
from hmax.types import Array, Floats, Indices, Integers, Pixels

_TILE_CELLS = 160
_OPEN_END = 1 << 20


class ProposalSpec(HogSpec):
    step: int = Field(default=8, ge=2, le=16)
    level_ratio: float = Field(default=math.sqrt(2), ge=1.01, le=4)
    overhang: float = Field(default=0.2, ge=0, le=0.5, description="Of a window, past the image.")
    largest_delta: float = Field(default=0.35, ge=0, le=4)


class ProposalFilter(Spec):
    """Which of one label's peaks reach the verifier.

    Attributes:
        min_size: The size to search from, unless the caller gives one.
        threshold: No window below this score passes.
        quota: The top k pass. This is k for each `min_size` square that the image holds.
        spare_squares: Counted besides, so that a small image has a quota too.
        octave_bonus: Adds to a window's priority, as large ones are few and likelier to be right.
        sure: A window above this priority always passes, so that a crowd loses no object.
    """

    min_size: float = Field(ge=1)
    threshold: float
    quota: float = Field(ge=0)
    spare_squares: float = Field(default=30, ge=0)
    octave_bonus: float = 0.18
    sure: float = 0.15
    duplicate_iou: float = 0.5

    def select(self, boxes: Floats, scores: Floats, min_size: float, pixels: int) -> Indices:
        """The boxes that pass, by priority, of a search from `min_size` in `pixels`."""
        above = np.flatnonzero(scores >= self.threshold)
        boxes, scores = boxes[above], scores[above]
        priority = scores + self.octave_bonus * np.log2(geometry.sizes(boxes) / min_size)
        top_k = round(self.quota * (self.spare_squares + pixels / min_size**2))
        limit = max(top_k, int(np.count_nonzero(priority > self.sure)))
        kept = nms(boxes, priority, iou=self.duplicate_iou, limit=limit)
        return above[kept[: max(top_k, int(np.count_nonzero(priority[kept] > self.sure)))]]


@dataclass(frozen=True, eq=False)
class TemplateProposer(Proposer[Pyramid]):
    """Templates of equal area, so that all labels share the levels of one pyramid."""

    spec: ProposalSpec
    templates: Templates
    label_ids: Integers  # of each template
    filters: tuple[ProposalFilter, ...]

    sees_colour = False

    @cached_property
    def window_cells(self) -> float:
        """A window's size."""
        return math.sqrt(self.templates.windows[0].prod())

    @property
    def native_size(self) -> float:
        return self.spec.step * self.window_cells

    def prepare(self, pixels: Pixels) -> Pyramid:
        return build_pyramid(pixels)

    def with_filters(self, **changes: float) -> Self:
        return replace(
            self, filters=tuple(each.model_copy(update=changes) for each in self.filters)
        )

    def plan(self, width: int, height: int, sizes: SizeRange) -> ScalePlan:
        """All labels take their sizes from one ladder, which starts at the least of theirs."""
        min_sizes, max_size = self._min_sizes(sizes), sizes.limits[1]
        default = min(self._min_sizes(SizeRange()).values())
        limit = pixel_limit(width, height, self.native_size / default)
        ratio, reach = self.spec.level_ratio, math.sqrt(self.spec.level_ratio)
        tops: dict[int, float] = {}
        for _, label_id, top in self._fitting(width, height, min_sizes):
            tops[label_id] = max(top, tops.get(label_id, 0))
        ladder = []
        if tops:
            smallest, largest = min(min_sizes[label_id] for label_id in tops), max(tops.values())
            rule = spanning if max_size < largest else rising
            ladder = rule(smallest, min(max_size, largest), ratio)
        return {
            label_id: Scales(
                [size for size in ladder if low / reach <= size <= tops.get(label_id, 0)],
                self.native_size,
                limit,
            )
            for label_id, low in min_sizes.items()
        }

    def propose(self, image: Pyramid, plan: ScalePlan, sizes: SizeRange) -> list[Proposals]:
        min_sizes = self._min_sizes(sizes)
        thresholds = np.array([filter_.threshold for filter_ in self.filters])
        peaks = self._peaks(image, min_sizes, plan, thresholds)
        deltas = peaks[:, DELTAS].clip(-self.spec.largest_delta, self.spec.largest_delta)
        every = Detections(geometry.decode_deltas(peaks[:, WINDOW], deltas), peaks[:, SCORE])
        label_ids = self.label_ids[peaks[:, TEMPLATE].astype(np.intp)]
        pixels = image.width * image.height

        def select(label_id: int) -> Proposals:
            found, filter_ = every.take(label_ids == label_id), self.filters[label_id]
            passed = filter_.select(found.boxes, found.scores, min_sizes[label_id], pixels)
            margin = float(found.scores.max(initial=-np.inf)) - filter_.threshold
            return Proposals([label_id], found.boxes[passed], found.scores[passed, None], [margin])

        return parallel_map(select, plan)

    def _min_sizes(self, sizes: SizeRange) -> dict[int, float]:
        return dict(enumerate(sizes.start(filter_.min_size) for filter_ in self.filters))

    def _peaks(
        self, pyramid: Pyramid, min_sizes: Mapping[int, float], plan: ScalePlan, thresholds: Floats
    ) -> Array:
        """The rows of `find_peaks` over all levels. `thresholds` has one for each label."""
        width, height = pyramid.width, pyramid.height
        levels = defaultdict(list)
        for template, label_id, top in self._fitting(width, height, min_sizes):
            for size in plan[label_id].sizes if label_id in plan else ():
                if size <= top:
                    levels[size / self.window_cells].append(template)
        tiles: list[tuple[Any, ...]] = [  # they depend on the image alone, never on the threads
            (cell, (left, top, right, bottom), np.array(active))
            for cell, active in sorted(levels.items())
            for (top, bottom), (left, right) in product(_spans(height / cell), _spans(width / cell))
        ]
        floors, spec = np.asarray(thresholds, np.float32)[self.label_ids], self.spec
        constants: tuple[Any, ...] = floors, *self.templates, spec.constants, spec.overhang
        found = parallel_map(lambda tile: find_peaks(*pyramid, *tile, *constants), tiles)
        return np.concatenate(found) if found else np.empty((0, TEMPLATE + 1), np.float32)

    def _fitting(
        self, width: int, height: int, min_sizes: Mapping[int, float]
    ) -> list[tuple[int, int, float]]:
        """Each template that fits at its label's minimum, its label, and its coarsest level.

        A level serves sizes up to half a ratio to either side.
        """
        shapes = zip(self.label_ids.tolist(), self.templates.windows.tolist(), strict=True)
        return [
            (template, label_id, largest * math.sqrt(self.spec.level_ratio))
            for template, (label_id, (across, down)) in enumerate(shapes)
            for largest in [self.window_cells * min(width / across, height / down)]
            if min_sizes.get(label_id, math.inf) <= largest * (1 + 1e-6)
        ]


def _spans(cells: float) -> list[tuple[int, int]]:
    count = math.ceil(cells / _TILE_CELLS)
    cuts = [round(cells * part / count) for part in range(1, count)]
    return list(pairwise([-_OPEN_END, *cuts, _OPEN_END]))
