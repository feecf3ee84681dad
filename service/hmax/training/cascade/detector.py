"""The whole run: plan, mine, fit on folds to validate and calibrate, and fit on everything."""

import itertools
import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np

from hmax.datasets import Dataset, Sample
from hmax.models.calibration import Calibration
from hmax.models.cascade.detector import CascadeDetector
from hmax.threads import parallel_map
from hmax.training.cascade.heads import CellHead, CropHead
from hmax.training.cascade.learner import Learner
from hmax.training.cascade.plan import make_plan
from hmax.training.cascade.scenes import scenes_of
from hmax.training.cascade.validation import HeldOut, Validator
from hmax.training.cascade.verdict import judge
from hmax.training.data.folds import held_out_folds
from hmax.training.request import Request

logger = logging.getLogger("hmax")

# `Plan.effort` scales these.
_VIEWS, _CROPS = 800, 10_000
_MINING_STEPS, _FOLD_STEPS, _STEPS = 100, 400, 1000

_ROUNDS = 0.15, 0.25, 0.3, 0.3  # of mining, as shares of the views
_FOLDS = 3
_MOST_CROSS_VALIDATED = 1000  # boxes; a larger set is validated on one smaller fold
_MOST_VALIDATED = 400  # scenes with objects, and as many without


def train_cascade(dataset: Dataset, request: Request) -> CascadeDetector:
    request.progress("Reading images", 0)
    plan, rng = make_plan(dataset, request), np.random.default_rng(request.seed)
    folds = _folds(dataset.samples)
    if not folds:
        logger.warning("With one image of each label, none can be held out to validate on.")
    # A mosaic or a collage takes its images from one part, so that a fold holds out all of it.
    parts = [
        scenes_of([sample for sample in dataset.samples if sample in part])
        for part in [*folds, set(dataset.samples).difference(*folds)]
    ]
    scenes = dict(enumerate(itertools.chain(*parts)))
    owners = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    learner = Learner(plan)

    def scaled(amount: float) -> int:
        return round(amount * plan.effort)

    guide = None
    for number, share in enumerate(_ROUNDS):
        request.progress("Looking for hard examples", 0.5 * sum(_ROUNDS[:number]))
        guide = learner.fit_cells(guide, scenes, scaled(_MINING_STEPS), rng) if number else None
        searched = range(number - 1, len(scenes), len(_ROUNDS) - 1) if guide else ()  # each once
        learner.mine(scenes, scaled(share * _VIEWS), scaled(share * _CROPS), guide, rng, searched)

    def fit_without(job: tuple[int, np.random.Generator]) -> tuple[CellHead, CropHead]:
        part, own = job
        seen, steps = np.flatnonzero(owners != part), scaled(_STEPS if part < 0 else _FOLD_STEPS)
        return learner.fit_cells(None, seen, steps, own), learner.fit_crops(None, seen, steps, own)

    request.progress("Learning", 0.5)
    jobs = enumerate(rng.spawn(len(folds) + 1), -1)
    final, *of_folds = parallel_map(fit_without, jobs)

    card, plain = request.card("window", dataset), [Calibration()] * len(plan.labels)
    detectors = [CascadeDetector(card, plain, *learner.stages(*heads)) for heads in of_folds]
    held_out = [(one, scene) for one, part in zip(detectors, parts, strict=False) for scene in part]
    request.progress("Validating", 0.9)
    validator = Validator(learner, _sample_of(held_out, rng), request.seed)
    filters, validation = validator.cheapest()
    calibrations, verdict = judge(validation, plan.labels)
    request.progress("Validating", 1)
    card = request.card("window", dataset, **verdict)
    return CascadeDetector(card, calibrations, *learner.stages(*final)).with_filters(**filters)


def _folds(samples: Sequence[Sample]) -> list[set[Sample]]:
    if sum(len(sample.boxes) for sample in samples) <= _MOST_CROSS_VALIDATED:
        return held_out_folds(samples, _FOLDS)
    return held_out_folds(samples, _FOLDS + 1)[:1]


def _sample_of(held_out: Sequence[HeldOut], rng: np.random.Generator) -> list[HeldOut]:
    """Scenes of the rarest labels first, as a random sample could leave one out."""
    showing = Counter(label for _, scene in held_out for label in scene.objects)
    shuffled = [held_out[index] for index in rng.permutation(len(held_out))]
    with_objects = [pair for pair in shuffled if pair[1].objects]
    with_objects.sort(key=lambda pair: min(showing[label] for label in pair[1].objects))
    return (
        with_objects[:_MOST_VALIDATED]
        + [pair for pair in shuffled if not pair[1].objects][:_MOST_VALIDATED]
    )
