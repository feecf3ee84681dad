"""Learning the second stage, from the objects and from what the first stage lets through."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from hmax.boxes import Boxes
from hmax.models.cascade.gate import Gate
from hmax.models.cascade.proposer import Proposer
from hmax.models.cascade.scanner import CascadeScanner
from hmax.models.cascade.verifier import Verifier
from hmax.threads import parallel_map
from hmax.training.cascade.codebook_fit import Learner
from hmax.training.cascade.examples import Examples, jittered, overlaps, share_of
from hmax.training.cascade.plan import Plan
from hmax.training.cascade.scenes import Scene, Scenes

# The share of the descent that is done after each round of fresh examples.
ROUNDS = (0.25, 0.55, 1.0)

_PROTOTYPES = 32
_STEPS = 12, 700, 20_000  # for each object, the least and the most
_POSITIVES = 6, 400, 8000  # in a round, likewise
_NEGATIVES = 80, 2500, 16_000
_VISITS = 60
_POOL_BYTES = 300_000_000  # of all labels together
_POSITIVE_IOU, _NEGATIVE_IOU = 0.6, 0.4
_EASY = -1.2  # a verdict below this has nothing to teach


def fit_verifiers(
    scenes: Scenes,
    plan: Plan,
    proposer: Proposer,
    rng: np.random.Generator,
    advance: Callable[[], None],
) -> tuple[Verifier, ...]:
    """Rounds of gathering examples and learning. After the first, negatives are its mistakes."""
    gates = tuple(Gate(min_size=label.min_size, threshold=-1.5, quota=0.3) for label in plan.labels)
    scanner = CascadeScanner(proposer, gates, ())
    views = scenes.views_for(_VISITS, least=1)
    learners: list[Learner] = []
    pools: list[list[Examples]] = [[] for _ in plan.labels]
    for share in ROUNDS:
        gathered = scenes.visit(partial(_gather, scenes, plan, scanner, views), views, rng)
        for label_id, pool in enumerate(pools):
            fresh = [found.pop(label_id) for found in gathered if label_id in found]
            pool[:] = [_within(_POOL_BYTES // len(pools), pool, fresh, rng)]
        learners = learners or [
            Learner(pool[0], _PROTOTYPES, int(label.budget(*_STEPS)), rng.spawn(1)[0])
            for label, pool in zip(plan.labels, pools, strict=True)
        ]
        jobs = [
            partial(learner.learn, pool[0], share)
            for learner, pool in zip(learners, pools, strict=True)
        ]
        parallel_map(lambda job: job(), jobs)
        verifiers = tuple(
            Verifier(label.frame, *learner.parts())
            for label, learner in zip(plan.labels, learners, strict=True)
        )
        scanner = replace(scanner, verifiers=verifiers)
        advance()
    return scanner.verifiers


def _within(
    limit: int, old: list[Examples], fresh: list[Examples], rng: np.random.Generator
) -> Examples:
    """All together, thinned at random to `limit` bytes."""
    groups = old + fresh
    share = limit / sum(group.maps.nbytes for group in groups)
    if share < 1:
        groups = [group.take(rng.random(len(group.maps)) < share) for group in groups]
    return Examples.join(groups)


def _gather(
    scenes: Scenes,
    plan: Plan,
    scanner: CascadeScanner,
    views: int,
    scene: Scene,
    rng: np.random.Generator,
) -> dict[int, Examples]:
    found = {}
    visits = scenes.visits(views)
    for label_id, proposals in scanner.propose(scene.pyramid, scene.min_sizes).items():
        label = plan.labels[label_id]
        objects, ignored = scene.boxes(label_id)
        copies = label.budget(*_POSITIVES) / (label.objects * visits / len(scenes))
        limit = label.budget(*_NEGATIVES) / (visits * scenes.share_annotating(label_id))
        stretch = min(label.aspect_spread, 0.15)
        boxes = np.concatenate(
            [
                jittered(objects, copies, rng, move=0.12, zoom=0.15, stretch=stretch),
                jittered(objects, copies / 2, rng, move=0.45, zoom=0.7, stretch=2 * stretch),
                _hardest(scanner, scene, label_id, proposals.boxes, share_of(limit, rng), rng),
            ]
        )
        best, offsets = overlaps(boxes, objects, ignored)
        classes = (best >= _POSITIVE_IOU).astype(np.float32) - (best < _NEGATIVE_IOU)
        offsets[classes < 0] = np.nan
        known = ~np.isnan(best)
        maps = label.frame.maps(scene.pyramid, boxes[known])
        found[label_id] = Examples.of(maps, classes[known], offsets[known])
    return found


def _hardest(
    scanner: CascadeScanner,
    scene: Scene,
    label_id: int,
    boxes: Boxes,
    limit: int,
    rng: np.random.Generator,
) -> Boxes:
    """The best-scoring proposals, half of them moved as for the second look."""
    if not scanner.verifiers:
        return boxes[:limit]
    verdicts, moved = scanner.verifiers[label_id].judge(scene.pyramid, boxes)
    chosen = np.argsort(-verdicts, kind="stable")[:limit]
    chosen = chosen[verdicts[chosen] > _EASY]
    return np.where(rng.random((len(chosen), 1)) < 0.5, moved[chosen], boxes[chosen])
