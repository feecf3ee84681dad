"""The order of EBIM's training, for each label in turn."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from hmax.boxes import clip
from hmax.datasets import Dataset, Sample
from hmax.detections import ByLabel
from hmax.evaluation.matching import match
from hmax.evaluation.presence import presence_of
from hmax.evaluation.statistics import accuracy_at_equal_error
from hmax.features.bank import PrototypeBank
from hmax.features.pyramid import build_pyramid
from hmax.images import read_grey
from hmax.models.ebim.detector import EbimDetector
from hmax.models.ebim.search import LabelDetector, Proposer, SearchSpec
from hmax.models.scales import SizeRange
from hmax.threads import parallel_map
from hmax.training.data.calibration import best_threshold, calibrate
from hmax.training.data.examples import Example, features_of
from hmax.training.data.folds import held_out_fold, in_fold
from hmax.training.data.sampling import at_most, jittered_example, negatives, positives
from hmax.training.ebim.hough import fit_voter
from hmax.training.ebim.recipe import DEFAULT, PAPER, Recipe
from hmax.training.ebim.stages import select
from hmax.training.ebim.windows import Target, geometry_for, mine, window_of
from hmax.training.request import Request
from hmax.types import Indices, Mask, Progress

_FOLDS = 5
_MOST_OBJECTS = 2000
_MOST_CROPS, _RANDOM_BACKGROUND = 4000, 1200
_MOST_FALSE, _MOST_SEARCHED = 4000, 1000
_SCORE_JITTER, _VOTE_JITTER, _BOX_JITTER = 0.06, 0.1, 0.22
_SCORED_OBJECTS, _VOTED_OBJECTS = 1500, 2500  # jittered copies fill up to these numbers
_MOST_COPIES = 6


def train_ebim(dataset: Dataset, request: Request, recipe: Recipe | None = None) -> EbimDetector:
    """A `recipe` takes the place of the preset."""
    recipe = recipe or (PAPER if request.preset == "paper" else DEFAULT)
    parts, calibrations, accuracy, thresholds = [], [], {}, {}
    for label in dataset.labels:
        trainer = _LabelTrainer(dataset, label, recipe, request)
        part, predictions = trainer.run(request.progress_of(label, dataset.labels))
        parts.append(part)
        held_out = trainer.held_out, predictions, label
        matches = [match(*held_out)] if predictions else []
        calibrations.append(calibrate(matches))
        if matches:
            thresholds[label] = best_threshold(matches[0], calibrations[-1])
        presence = accuracy_at_equal_error(*presence_of(*held_out)) if predictions else np.nan
        if np.isfinite(presence):
            accuracy[f"held-out presence {label}"] = round(100 * presence, 1)
    card = request.card("ebim", dataset, accuracy=accuracy, thresholds=thresholds)
    return EbimDetector(card, calibrations, parts)


class _LabelTrainer:
    """A fifth of the images is held out, to set thresholds and calibrate. The final SVM and the
    votes then learn from those too."""

    def __init__(self, dataset: Dataset, label: str, recipe: Recipe, request: Request) -> None:
        self.label, self.recipe, self.request = label, recipe, request
        self.effort = 1.0 if recipe.hog else 0.25  # Gabor patches cost far more a window
        self.rng = rng = np.random.default_rng(request.seed)
        boxes = positives(dataset, label, _MOST_OBJECTS, rng)
        self.geometry = geometry = geometry_for(boxes)
        self.objects = [Target(window_of(box, geometry, True), box.box) for box in boxes]
        usable = [sample for sample in dataset.samples if label in sample.annotated]
        wanted = _MOST_CROPS if all(sample.is_crop for sample in usable) else _RANDOM_BACKGROUND
        background = negatives(dataset, label, boxes, wanted, rng)
        self.background = [window_of(example, geometry, False) for example in background]

        fold = held_out_fold(usable, [boxes, background], _FOLDS)
        self.held_out = [sample for sample in usable if sample in fold]
        searched = [sample for sample in usable if not (sample.is_crop and label in sample.labels)]
        self.searched = at_most(searched, round(self.effort * _MOST_SEARCHED), rng)

    def run(self, progress: Progress) -> tuple[LabelDetector, list[ByLabel]]:
        """The detector, and what its like found in the images that were held out from it."""
        recipe, seed, held_out = self.recipe, self.request.seed, set(self.held_out)
        objects = [target.window for target in self.objects]
        progress("sampling patches", 0)
        sources, others = _without(objects, held_out), _without(self.background, held_out)
        pools = recipe.pools(sources, sources + others, self.request.mirror, self.rng)

        progress("computing C2", 0.1)
        examples, is_object = self._scored_examples(objects)
        features = features_of(pools, examples)
        progress("choosing patches", 0.3)
        selection = select(recipe, pools, features, is_object, in_fold(examples, held_out))

        progress("learning the votes", 0.4)
        voting = selection.banks()[0]
        proposer = self._proposer(voting, [], [], held_out)
        near: list[Target] = []
        false: list[Example] = []
        hard: list[Example] = []
        for _ in range(2):
            peaked, hard, near = mine(proposer, self.searched, self.label)
            if not peaked:
                break
            false += at_most(peaked, round(self.effort * _MOST_FALSE), self.rng)
            proposer = self._proposer(voting, near, false, held_out)
        if hard:
            progress("learning from false votes", 0.7)
            hard = at_most(hard, round(self.effort * _MOST_FALSE), self.rng)
            features = list(map(np.vstack, zip(features, features_of(pools, hard), strict=True)))
            examples, is_object = examples + hard, np.pad(is_object, (0, len(hard)))
            unseen = in_fold(examples, held_out)
            selection = select(recipe, pools, features, is_object, unseen, selection.picks[0][1])

        progress("calibrating", 0.8)
        seen = ~in_fold(examples, held_out)
        cascade = selection.cascade([part[seen] for part in features], is_object[seen], seed)
        detector = LabelDetector(proposer, cascade)
        predictions = parallel_map(lambda sample: self._predict(detector, sample), self.held_out)
        if held_out:
            progress("fitting the final SVM", 0.9)
            proposer = self._proposer(voting, near, false, ())
            detector = LabelDetector(proposer, selection.cascade(features, is_object, seed))
        return detector, predictions

    def _predict(self, detector: LabelDetector, sample: Sample) -> ByLabel:
        scales = detector.proposer.scales(sample.width, sample.height, SizeRange())
        found = detector.scan(build_pyramid(read_grey(sample.path)), scales, SizeRange())
        return {self.label: replace(found, boxes=clip(found.boxes, sample.width, sample.height))}

    def _varied(self, example: Example, jitter: float, mirror: bool) -> Example:
        flipped = mirror and self.request.mirror and self.rng.random() < 0.5
        return replace(jittered_example(example, self.rng, jitter, jitter), mirrored=flipped)

    def _copies(self, count: int, total: int) -> Indices:
        """Which of `count` things to copy, evenly, to get about `total`."""
        wanted = min(round(self.effort * total), _MOST_COPIES * count)
        return np.resize(self.rng.permutation(count), max(wanted, 0))

    def _scored_examples(self, objects: list[Example]) -> tuple[list[Example], Mask]:
        """Background is jittered too, or a reflected border would give an object away."""
        flip = not self.recipe.hog  # those banks see an image and its mirror image alike
        groups = []
        for group in (objects, self.background):
            copies = self._copies(len(group), _SCORED_OBJECTS - len(objects) // 2)
            groups.append(group + [self._varied(group[at], _SCORE_JITTER, flip) for at in copies])
        return groups[0] + groups[1], np.repeat([True, False], list(map(len, groups)))

    def _proposer(
        self,
        bank: PrototypeBank,
        near: Sequence[Target],
        false: Sequence[Example],
        held_out: Collection[Sample],
    ) -> Proposer:
        def targets(jitter: float, *more: Target) -> list[Target]:
            copies = [self.objects[at] for at in self._copies(len(self.objects), _VOTED_OBJECTS)]
            varied = [Target(self._varied(window, jitter, True), box) for window, box in copies]
            return [target for target in (*varied, *more) if target.window.sample not in held_out]

        copies = self._copies(len(self.background), _VOTED_OBJECTS)
        background = [self._varied(self.background[at], _BOX_JITTER, True) for at in copies]
        objects, loose = targets(_VOTE_JITTER), targets(_BOX_JITTER, *near)
        others = _without([*background, *false], held_out)
        voter = fit_voter(bank, objects, loose, others, self.request.seed)
        return Proposer(SearchSpec(), self.geometry, voter)


def _without(examples: Sequence[Example], samples: Collection[Sample]) -> list[Example]:
    return [example for example in examples if example.sample not in samples]
