"""Rounds of mining that fill the pools of rows, and the stages that are fitted to them."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import chain

import numpy as np

from hmax.features.dictionary.network import Network
from hmax.features.dictionary.shipped import load_dictionary
from hmax.models.cascade.dictionary.proposals import CellProposer
from hmax.models.cascade.dictionary.verifier import CropVerifier
from hmax.threads import parallel_map
from hmax.training.cascade.heads import CellHead, CropHead, cell_maps
from hmax.training.cascade.mining import Miner
from hmax.training.cascade.plan import Plan
from hmax.training.cascade.rows import Pool, Rows
from hmax.training.cascade.scenes import Scene
from hmax.training.cascade.views import random_view
from hmax.training.data.cache import ImageCache
from hmax.types import Indices

Stages = tuple[CellProposer, list[CropVerifier]]

_ON_OBJECTS, _IN_COLLAGES = 0.7, 0.4  # the share of the views, and of those
_VIEWS_A_PHOTO, _VIEWS_A_MOSAIC = 12, 3  # in one job
_JOBS_AT_ONCE = 64  # whose rows are held twice over
_MOST_CELLS, _MOST_CROPS = 300_000, 36_000  # 250 and 440 MB


class Learner:
    """Scenes go by numbers, so that a fit can leave out the rows of some."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.dictionary = plan, load_dictionary()
        self.cache = ImageCache(plan.cells.min_size, plan.colour)
        self._cells, self._crops = Pool(_MOST_CELLS), Pool(_MOST_CROPS)
        self._crop_network = Network(self.dictionary.layers, self.dictionary.spec.deep)

    def replan(self, plan: Plan) -> None:
        """For the same labels and colour. Rows do not depend on the sizes, so they stay."""
        if plan.cells.min_size != self.plan.cells.min_size:
            self.cache = ImageCache(plan.cells.min_size, plan.colour)
        self.plan = plan

    def mine(
        self,
        scenes: Mapping[int, Scene],
        views: int,
        crops: int,
        head: CellHead | None,
        rng: np.random.Generator,
    ) -> None:
        """Add the rows of so many views, with about so many crops. `head` says which are hard."""
        layers = list(self.dictionary.layers)
        outputs = cell_maps(self.dictionary) + ([head.add_to(layers)] if head else [])
        miner = Miner(
            self.plan, Network(layers, outputs), bool(head), self._crop_network, crops / views
        )

        def visit(
            job: tuple[tuple[int, list[str | None]], np.random.Generator],
        ) -> list[tuple[Rows, Rows | None]]:
            (number, labels), own = job
            scene, rows = scenes[number], []
            whole = scene.image(self.cache, self.plan.mirror, own)
            for label in labels:
                image = whole
                if label and not scene.is_mosaic and own.random() < _IN_COLLAGES:
                    image = scene.collage(self.cache, label, own)
                rows.append(
                    miner.mine(random_view(image, label, self.plan, own), label, number, own)
                )
            return rows

        visits = _visits(scenes, self.plan.labels, views, rng)
        jobs = list(zip(visits, rng.spawn(len(visits)), strict=True))  # so threads change nothing
        for start in range(0, len(jobs), _JOBS_AT_ONCE):
            for cell_rows, crop_rows in chain(
                *parallel_map(visit, jobs[start : start + _JOBS_AT_ONCE])
            ):
                self._cells.add(cell_rows)
                if crop_rows:
                    self._crops.add(crop_rows)

    def fit_cells(
        self, head: CellHead | None, scenes: Collection[int], steps: int, rng: np.random.Generator
    ) -> CellHead:
        """`head`, or a new one, after so many steps on the rows of these scenes."""
        rows = self._cells.rows
        chosen = _of(rows, scenes)
        head = head or CellHead(self.dictionary, rows, chosen, rng)
        head.fit(rows, chosen, steps, rng)
        return head

    def fit_crops(
        self, head: CropHead | None, scenes: Collection[int], steps: int, rng: np.random.Generator
    ) -> CropHead:
        rows = self._crops.rows
        chosen = _of(rows, scenes)
        head = head or CropHead(self.dictionary, rows, chosen, rng)
        head.fit(rows, chosen, steps, rng)
        return head

    def stages(self, cell_head: CellHead, crop_head: CropHead) -> Stages:
        plan, layers = self.plan, list(self.dictionary.layers)
        cells = plan.cells.model_copy(update={"output": cell_head.add_to(layers)})
        crops = plan.crops.model_copy(update={"output": crop_head.add_to(layers)})
        count, credit = len(plan.labels), self.dictionary.spec.credit
        proposer = CellProposer(cells, Network(layers, [cells.output]), count, plan.colour, credit)
        return proposer, [CropVerifier(crops, Network(layers, [crops.output]), count)] * count


def _of(rows: Rows, scenes: Collection[int]) -> Indices:
    """If these scenes gave no row, as when their only box is a sliver, the others have to do."""
    own = np.flatnonzero(np.isin(rows.scenes, np.array(list(scenes))))
    return own if len(own) else np.arange(len(rows.scenes))


def _visits(
    scenes: Mapping[int, Scene], labels: Collection[str], views: int, rng: np.random.Generator
) -> list[tuple[int, list[str | None]]]:
    """Scenes to read, each with the label that each of its views is for. Labels take turns."""
    counts = {number: scene.objects for number, scene in scenes.items()}
    wanted: dict[int, list[str | None]] = defaultdict(list)
    for label in labels:
        shares = np.array([objects[label] for objects in counts.values()])
        turns = math.ceil(_ON_OBJECTS * views / len(labels)) if shares.any() else 0
        for number in (
            rng.choice(list(scenes), turns, p=shares / shares.sum()).tolist() if turns else ()
        ):
            wanted[number].append(label)
    for number in np.resize(
        rng.permutation(list(scenes)), round((1 - _ON_OBJECTS) * views)
    ).tolist():
        wanted[number].append(None)
    visits = [
        (number, turns[start : start + size])
        for number, turns in wanted.items()
        for size in [_VIEWS_A_MOSAIC if scenes[number].is_mosaic else _VIEWS_A_PHOTO]
        for start in range(0, len(turns), size)
    ]
    return [visits[index] for index in rng.permutation(len(visits))]
