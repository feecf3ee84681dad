"""A fit of a few seconds that goes on from the last one, for learning while boxes are drawn."""

import tempfile
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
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
from hmax.training.data.cache import ImageCache
from hmax.training.request import Request


class _Effort(NamedTuple):
    views: int  # in each of the two rounds of mining
    crops: int
    guide_steps: int
    steps: int


_EFFORT, _HURRIED = _Effort(80, 900, 50, 220), _Effort(48, 540, 30, 130)
_WARM_UP = _Effort(6, 60, 2, 2)
_MOST_DECODED = 30_000_000  # pixels of the earlier photos that are not in memory, in one fit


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

    @classmethod
    def warm_up(cls) -> None:
        """Compile or load the kernels now, so that the first real fit does not wait."""
        pixels = np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)
        box, no = np.array([[24, 24, 64, 64]], np.float32), np.zeros(1, np.bool_)
        with tempfile.TemporaryDirectory() as folder:
            Image.fromarray(pixels).save(path := Path(folder, "noise.png"))
            sample = Sample(path, 96, 96, box, ("noise",), no, no, frozenset(["noise"]))
            cls()._fit(Dataset((sample,), ("noise",)), _WARM_UP).warm_up()

    def fit(self, dataset: Dataset, *, hurried: bool = False) -> CascadeDetector:
        """A `hurried` one does three fifths of the work."""
        return self._fit(dataset, _HURRIED if hurried else _EFFORT)

    def _fit(self, dataset: Dataset, effort: _Effort) -> CascadeDetector:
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
            at_hand = self._at_hand(scenes, fresh, learner.cache)
            learner.mine(
                fresh if is_ready else at_hand, effort.views, effort.crops, self._cell_head, rng
            )
            cell_head = learner.fit_cells(self._cell_head, scenes, effort.guide_steps, rng)
            learner.mine(at_hand, effort.views, effort.crops, cell_head, rng)
            first, second = rng.spawn(2)

            def fit_cells() -> None:
                self._cell_head = learner.fit_cells(cell_head, scenes, effort.steps, first)

            def fit_crops() -> None:
                self._crop_head = learner.fit_crops(self._crop_head, scenes, effort.steps, second)

            parallel_map(lambda fit: fit(), [fit_crops, fit_cells])
            assert self._crop_head
            stages = learner.stages(cell_head, self._crop_head)
        thresholds = dict.fromkeys(plan.labels, UNVALIDATED_THRESHOLD)
        card = self._request.card("window", dataset, thresholds=thresholds)
        return CascadeDetector(card, [Calibration()] * len(plan.labels), *stages)

    def _at_hand(
        self, scenes: dict[int, Scene], fresh: dict[int, Scene], cache: ImageCache
    ) -> dict[int, Scene]:
        """The fresh photos, those in memory, and as many others as there is time to decode."""
        chosen, pixels = dict(fresh), 0
        for number in self._rng.permutation(list(scenes)).tolist():
            (sample,) = scenes[number].samples
            if sample in cache:
                chosen[number] = scenes[number]
            elif number not in chosen and pixels < _MOST_DECODED:
                chosen[number], pixels = scenes[number], pixels + sample.width * sample.height
        return chosen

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
