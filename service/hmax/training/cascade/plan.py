"""What the training boxes say about the detector to build, and how much work it is worth."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hmax import boxes as geometry
from hmax.datasets import Dataset, Sample
from hmax.errors import DatasetError
from hmax.models.cascade.dictionary.proposals import CellSpec
from hmax.models.cascade.dictionary.verifier import CropSpec
from hmax.models.nms import SoftNmsSpec
from hmax.training.data.cache import CROP_SIZE
from hmax.training.data.colour import shows_colour
from hmax.training.request import Request
from hmax.types import Boxes

logger = logging.getLogger("hmax")

_SMALL_PERCENTILE = 10
_BELOW_SMALL = 0.6  # a search starts at this share of the small objects' size
_BELOW_CROPS = 0.84
_NATIVE_SIZE, _LEAST_SIZE = 24, 4
_SLIPS, _MOST_BELOW_TRUSTED = 2, 4
_USUAL_BOXES, _LEAST_EFFORT, _MOST_EFFORT = 130, 0.45, 3.5
_FREE_SPREAD = 0.2  # of log(width / height)

CELLS = CellSpec(
    output=0,
    min_size=_NATIVE_SIZE,
    native_size=_NATIVE_SIZE,
    least_size=_NATIVE_SIZE,
    level_ratio=2.5,
    finest_start=0.75,
    level_start=_NATIVE_SIZE,
    largest_size=112,
    longest_side=2.2,
    tile=768,
    tile_margin=64,
    threshold=-0.92,
    quota=0.036,
    spare_squares=120,
    sure=-0.2,
    nms=SoftNmsSpec(
        decay_iou=(0.3, 0.6), decay_ioa=(1, 1), floor=-1, vote_iou=0.6, vote_sharpness=4
    ),
)
CROPS = CropSpec(
    output=0,
    context=4 / 3,
    mirror=True,
    largest_delta=0.6,
    share=0.5,
    refine_above=-0.55,
    settled_delta=0.11,
    settled_above=0,
    duplicate_iou=0.6,
    refined_share=0.7,
    listed_above=-1.7,
    nms=SoftNmsSpec(
        decay_iou=(0.25, 0.6), decay_ioa=(0.5, 1), floor=-1, vote_iou=0.6, vote_sharpness=4
    ),
)

# Around a tight crop there is only its mosaic. The verifier is kept from seeing that, and as the
# first stage cannot be, the verifier gets more boxes to look at, and more say.
_TIGHT_CELLS = {"quota": 0.1, "spare_squares": 160.0, "threshold": -1.0}
_TIGHT_CROPS = {
    "context": 1.0,
    "share": 0.7,
    "refine_above": -1.0,
    "refined_share": 1.0,
    "settled_delta": 0.0,
    "duplicate_iou": 1.0,
}


@dataclass(frozen=True)
class Plan:
    """
    Attributes:
        cells, crops: The stages, but for the numbers of their heads' maps.
        stretch: How freely boxes change their shape, from 0 if all have one, to 1.
        variety: How much further than usual to vary the objects, as they are few. From 0 up.
        effort: Scales the work of training. It is 1 for about 130 boxes.
    """

    labels: tuple[str, ...]
    colour: bool
    mirror: bool
    rotate: bool
    cells: CellSpec
    crops: CropSpec
    stretch: float
    variety: float
    effort: float


def make_plan(dataset: Dataset, request: Request) -> Plan:
    samples, labels = dataset.samples, dataset.labels
    sides = [geometry.wh(_objects(samples, label)) for label in labels]
    if not labels or not all(len(each) and (each > 0).all() for each in sides):
        raise DatasetError("Every label needs a box, and every box a width and a height.")
    for label in labels:
        if not any(label in sample.annotated for sample in samples):
            raise DatasetError(
                f"Every image has a skipped box of {label!r}, or was not checked for it, so none "
                "shows what is not one; mend those boxes, or add negatives."
            )
    min_size = _shared_min_size(samples, labels)
    least_size = min(min_size, _NATIVE_SIZE)
    cells = CELLS.model_copy(update={"min_size": float(min_size), "least_size": float(least_size)})
    crops = CROPS.model_copy(update={"mirror": request.mirror})
    if _are_tight_crops(samples):
        cells, crops = cells.model_copy(update=_TIGHT_CELLS), crops.model_copy(update=_TIGHT_CROPS)
    boxes = sum(map(len, sides))
    # A few boxes may agree in shape by chance, so they count together with one that does not.
    squares = sum(len(each) * np.log(each[:, 0] / each[:, 1]).var() for each in sides)
    spread = math.sqrt((squares + _FREE_SPREAD**2) / (boxes - len(labels) + 1))
    return Plan(
        labels=labels,
        colour=shows_colour(samples, labels),
        mirror=request.mirror,
        rotate=request.rotate,
        cells=cells,
        crops=crops,
        stretch=1 if request.rotate else min(spread / _FREE_SPREAD, 1),
        variety=8 / (boxes + 5),
        effort=min(max(math.sqrt(boxes / _USUAL_BOXES), _LEAST_EFFORT), _MOST_EFFORT),
    )


def _shared_min_size(samples: Sequence[Sample], labels: Sequence[str]) -> int:
    """A label of a box or two may be a slip of the mouse, and must not slow down all the others."""
    sizes = {label: _min_size(samples, label) for label in labels}
    trusted = [sizes[label] for label in labels if len(_objects(samples, label)) > _SLIPS]
    size = round(
        max(min(sizes.values()), min(trusted, default=0) / _MOST_BELOW_TRUSTED, _LEAST_SIZE)
    )
    for label in labels:
        if geometry.sizes(_objects(samples, label)).max() < size:
            path = next(sample.path for sample in samples if label in sample.object_labels)
            logger.warning(
                "The boxes of %r, as in %s, are too small to learn beside the others: "
                "the model searches from %d pixels.",
                label,
                path.name,
                size,
            )
    return size


def _min_size(samples: Sequence[Sample], label: str) -> float:
    """Well below the small objects of photos, and a little below what crops are taken to be."""
    in_photos, in_crops = (
        geometry.sizes(_objects([one for one in samples if one.is_crop == is_crop], label))
        for is_crop in (False, True)
    )
    # A few boxes say little about how small the next one may be.
    below = _BELOW_SMALL * (len(in_photos) + 1) / (len(in_photos) + 3)
    choices = (below, in_photos), (_BELOW_CROPS, in_crops.clip(max=CROP_SIZE))
    return min(
        share * float(np.percentile(sizes, _SMALL_PERCENTILE))
        for share, sizes in choices
        if len(sizes)
    )


def _are_tight_crops(samples: Sequence[Sample]) -> bool:
    is_tight = [
        sample.is_crop and area > 0.8 * sample.width * sample.height
        for sample in samples
        for area in geometry.areas(sample.boxes).tolist()
    ]
    return bool(np.mean(is_tight) >= 0.5)


def _objects(samples: Sequence[Sample], label: str) -> Boxes:
    found = [sample.objects(label) for sample in samples if label in sample.labels]
    return np.concatenate(found) if found else np.empty((0, 4), np.float32)
