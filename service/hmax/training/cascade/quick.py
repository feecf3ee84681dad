"""A fit of a few seconds that goes on from the last one, for learning while boxes are drawn."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from hmax.datasets import Dataset, Sample
from hmax.errors import DatasetError
from hmax.models.calibration import Calibration
from hmax.models.cascade.detector import CascadeDetector
from hmax.threads import parallel_map
from hmax.training.cascade.heads import CellHead, CropHead
from hmax.training.cascade.learner import Learner
from hmax.training.cascade.plan import make_plan
from hmax.training.cascade.scenes import Scene
from hmax.training.cascade.verdict import UNVALIDATED_THRESHOLD
from hmax.training.request import Request

_VIEWS, _CROPS = 80, 900  # in each of the two rounds of mining
_GUIDE_STEPS, _STEPS = 50, 220


class QuickFit:
    """Each `fit` takes all the photos so far. It keeps what it learned from those unchanged.

    Nothing is held out, so the model has no accuracy, and its confidences are only roughly right.
    """

    def __init__(self, *, seed: int = 0, mirror: bool = True, rotate: bool = False) -> None:
        self._request = Request(seed=seed, mirror=mirror, rotate=rotate)
        self._rng = np.random.default_rng(seed)
        self._learner: Learner | None = None
        self._scenes: dict[Hashable, tuple[int, Scene]] = {}
        self._numbered = 0
        self._cell_head: CellHead | None = None
        self._crop_head: CropHead | None = None

    def fit(self, dataset: Dataset) -> CascadeDetector:
        if any(sample.is_crop for sample in dataset.samples):
            raise DatasetError("A quick fit takes photos with boxes; use hmax.train for crops.")
        plan, rng = make_plan(dataset, self._request), self._rng
        learner = self._learner
        if learner and learner.plan.labels == plan.labels:  # a grey photo does not undo colour
            plan = replace(plan, colour=plan.colour or learner.plan.colour)
        if not learner or (learner.plan.labels, learner.plan.colour) != (plan.labels, plan.colour):
            self._learner = learner = Learner(plan)
            self._scenes, self._cell_head, self._crop_head = {}, None, None
        learner.replan(plan)
        fresh = self._take(dataset)
        scenes = dict(self._scenes.values())
        with threadpool_limits(1):
            # The newest photos teach most, but a head needs an object to start from.
            is_ready = self._cell_head and fresh
            learner.mine(fresh if is_ready else scenes, _VIEWS, _CROPS, self._cell_head, rng)
            cell_head = learner.fit_cells(self._cell_head, scenes, _GUIDE_STEPS, rng)
            learner.mine(scenes, _VIEWS, _CROPS, cell_head, rng)
            first, second = rng.spawn(2)

            def fit_cells() -> None:
                self._cell_head = learner.fit_cells(cell_head, scenes, _STEPS, first)

            def fit_crops() -> None:
                self._crop_head = learner.fit_crops(self._crop_head, scenes, _STEPS, second)

            parallel_map(lambda fit: fit(), [fit_crops, fit_cells])
            assert self._crop_head
            stages = learner.stages(cell_head, self._crop_head)
        thresholds = dict.fromkeys(plan.labels, UNVALIDATED_THRESHOLD)
        card = self._request.card("window", dataset, thresholds=thresholds)
        return CascadeDetector(card, [Calibration()] * len(plan.labels), *stages)

    def _take(self, dataset: Dataset) -> dict[int, Scene]:
        """Forget the photos that changed or went, and give those that are new or changed."""
        samples = {_identity(sample): sample for sample in dataset.samples}
        self._scenes = {key: scene for key, scene in self._scenes.items() if key in samples}
        fresh = {}
        for key, sample in samples.items():
            if key not in self._scenes:
                # A collage is of one photo alone, so that its rows can go with it.
                fresh[self._numbered] = scene = Scene([sample], [sample])
                self._scenes[key] = self._numbered, scene
                self._numbered += 1
        return fresh


def _identity(sample: Sample) -> Hashable:
    boxes = sample.boxes.tobytes(), sample.labels, sample.ignored.tobytes(), sample.annotated
    changed = sample.path.stat().st_mtime_ns if sample.path.exists() else None
    return sample.path, changed, *boxes
