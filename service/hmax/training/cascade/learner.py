"""Rounds of mining that fill the pools of rows, and the stages that are fitted to them."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain

import numpy as np

from hmax.features.dictionary.network import Layer, Network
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
from hmax.training.cascade.visits import Visit, find_false_boxes, plan_visits
from hmax.training.data.cache import ImageCache
from hmax.training.data.collages import make_collage
from hmax.types import Indices

Stages = tuple[CellProposer, list[CropVerifier]]

_IN_COLLAGES = 0.4  # the share of the views of objects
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
            self.cache = self.cache.resized(plan.cells.min_size)
        self.plan = plan

    def mine(
        self,
        scenes: Mapping[int, Scene],
        views: int,
        crops: int,
        head: CellHead | None,
        rng: np.random.Generator,
        searched: Collection[int] = (),
    ) -> None:
        """Add the rows of so many views, with about so many crops. `head` says which are hard.

        The scenes `searched` are searched whole, for further views of its false boxes.
        """
        plan, layers, false_boxes = self.plan, list(self.dictionary.layers), []
        outputs = cell_maps(self.dictionary) + ([head.add_to(layers)] if head else [])
        miner = Miner(plan, Network(layers, outputs), bool(head), self._crop_network, crops / views)
        if head and searched:
            some = {number: scenes[number] for number in searched}
            false_boxes = find_false_boxes(
                self._proposer(layers, outputs[-1]), some, self.cache, rng
            )
        # Reading three more photos for each collage would take longer than all the rest.
        are_cached = self.cache.fits([scene.samples[0] for scene in scenes.values()])

        def visit(job: tuple[Visit, np.random.Generator]) -> list[tuple[Rows, Rows | None]]:
            (number, subjects), own = job
            scene, rows = scenes[number], []
            whole = scene.image(self.cache, plan.mirror, own)
            for subject in subjects:
                image, label = whole, subject if isinstance(subject, str) else None
                if label and not scene.is_mosaic and own.random() < _IN_COLLAGES:
                    others = scene.partners(self.cache, own) if are_cached else [whole] * 3
                    image = make_collage([whole, *others], label, own)
                rows.append(miner.mine(random_view(image, subject, plan, own), label, number, own))
            return rows

        visits = plan_visits(scenes, plan.labels, views, false_boxes, rng)
        jobs = list(zip(visits, rng.spawn(len(visits)), strict=True))  # so threads change nothing
        for start in range(0, len(jobs), _JOBS_AT_ONCE):
            for of_cells, of_crops in chain(*parallel_map(visit, jobs[start:][:_JOBS_AT_ONCE])):
                self._cells.add(of_cells)
                if of_crops:
                    self._crops.add(of_crops)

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
        layers, count = list(self.dictionary.layers), len(self.plan.labels)
        proposer = self._proposer(layers, cell_head.add_to(layers))
        spec = self.plan.crops.model_copy(update={"output": crop_head.add_to(layers)})
        return proposer, [CropVerifier(spec, Network(layers, [spec.output]), count)] * count

    def _proposer(self, layers: Sequence[Layer], output: int) -> CellProposer:
        plan, credit = self.plan, self.dictionary.spec.credit
        spec, network = plan.cells.model_copy(update={"output": output}), Network(layers, [output])
        return CellProposer(spec, network, len(plan.labels), plan.colour, credit)


def _of(rows: Rows, scenes: Collection[int]) -> Indices:
    """If these scenes gave no row, as when their only box is a sliver, the others have to do."""
    own = np.flatnonzero(np.isin(rows.scenes, np.array(list(scenes))))
    return own if len(own) else np.arange(len(rows.scenes))
