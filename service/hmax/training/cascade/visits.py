"""Where a round of mining looks: at objects, at random, and where the first stage errs."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from hmax import boxes as geometry
from hmax.models.cascade.dictionary.proposals import CellProposer
from hmax.models.scales import SizeRange
from hmax.threads import parallel_map
from hmax.training.cascade.scenes import Scene
from hmax.training.cascade.views import Subject
from hmax.training.data.cache import ImageCache
from hmax.types import Floats

Visit = tuple[int, list[Subject]]  # a scene's number, and what each of its views is of

_ON_OBJECTS, _ON_FALSE_BOXES = 0.7, 0.3  # shares of the views; the second are added
_VIEWS_A_PHOTO, _VIEWS_A_MOSAIC = 12, 3  # in one visit
_FALSE_A_PHOTO, _LOWEST_FALSE = 3, -0.5
_MOST_SEARCHED = 130_000_000  # pixels of the finest levels, in one round


def plan_visits(
    scenes: Mapping[int, Scene],
    labels: Sequence[str],
    views: int,
    false_boxes: Sequence[tuple[int, Floats]],
    rng: np.random.Generator,
) -> list[Visit]:
    """Labels take turns, so that a rare one gets as many views as a common one."""
    numbers, counts = np.array(list(scenes)), [scene.objects for scene in scenes.values()]
    wanted: dict[int, list[Subject]] = defaultdict(list)
    for label in labels:
        if (shares := np.array([objects[label] for objects in counts])).any():
            turns = math.ceil(_ON_OBJECTS * views / len(labels))
            for number in rng.choice(numbers, turns, p=shares / shares.sum()).tolist():
                wanted[number].append(label)
    for number in np.resize(rng.permutation(numbers), round((1 - _ON_OBJECTS) * views)).tolist():
        wanted[number].append(None)
    for number, box in false_boxes[: round(_ON_FALSE_BOXES * views)]:
        wanted[number].append(box)
    visits = [
        (number, subjects[start : start + size])
        for number, subjects in wanted.items()
        for size in [_VIEWS_A_MOSAIC if scenes[number].is_mosaic else _VIEWS_A_PHOTO]
        for start in range(0, len(subjects), size)
    ]
    return [visits[index] for index in rng.permutation(len(visits))]


def find_false_boxes(
    proposer: CellProposer, scenes: Mapping[int, Scene], cache: ImageCache, rng: np.random.Generator
) -> list[tuple[int, Floats]]:
    """The worst of whole photos, worst first. Random views would miss most of a large set."""
    photos = [number for number, scene in scenes.items() if not scene.is_mosaic]
    photos = [photos[index] for index in rng.permutation(len(photos))]
    sizes = [(one.width, one.height) for number in photos for one in scenes[number].samples]
    costs = [proposer.spec.scales(*size, SizeRange()).pixels(*size) for size in sizes]

    def search(number: int) -> list[tuple[float, int, Floats]]:
        image = cache.read(scenes[number].samples[0])
        own, sample = proposer.with_filters(min_size=image.min_size), image.sample
        plan = own.plan(sample.width, sample.height, SizeRange())
        ((_, boxes, scores, _),) = own.propose(image.octaves, plan, SizeRange())
        best = scores.max(axis=1)
        is_false = geometry.ioa(boxes, sample.boxes).max(axis=1, initial=0) < 0.3
        false = np.flatnonzero(is_false & (best > _LOWEST_FALSE))
        worst = false[np.argsort(-best[false], kind="stable")[:_FALSE_A_PHOTO]]
        return [(float(best[index]), number, boxes[index]) for index in worst]

    searched = photos[: 1 + np.searchsorted(np.cumsum(costs), _MOST_SEARCHED)]
    found = [false for of_photo in parallel_map(search, searched) for false in of_photo]
    return [(number, box) for _, number, box in sorted(found, key=lambda false: -false[0])]
