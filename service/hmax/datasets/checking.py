"""Hold a listing against its images, and keep what can be used."""

import math
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from operator import and_

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Transpose

from hmax import boxes as geometry
from hmax.datasets.listing import Entry, Listing
from hmax.datasets.samples import Sample
from hmax.errors import ImageError
from hmax.images.files import inspect_image, turned
from hmax.threads import parallel_map

_Size = tuple[float, float]
_Labels = frozenset[str]
_Corners = NDArray[np.float64]

# What each turn does to a point: swap x and y, then flip x, then flip y.
_MOVES = {
    None: (False, False, False),
    Transpose.FLIP_LEFT_RIGHT: (False, True, False),
    Transpose.FLIP_TOP_BOTTOM: (False, False, True),
    Transpose.ROTATE_180: (False, True, True),
    Transpose.TRANSPOSE: (True, False, False),
    Transpose.ROTATE_270: (True, True, False),
    Transpose.ROTATE_90: (True, False, True),
    Transpose.TRANSVERSE: (True, True, True),
}
_SHAPE_TOLERANCE = 0.02
SMALLEST_SIDE = 2  # pixels; a click with no drag leaves a box of 0 or 1
_LEAST_SHARE_INSIDE = 0.25


class _MismatchError(Exception):
    """The annotation does not belong to the image as it is."""


def check_listing(listing: Listing, source: str) -> list[Sample]:
    """A sample for each usable image. What is left out is added to `listing.skipped`."""
    annotated = frozenset(listing.labels)

    def check(entry: Entry) -> tuple[Sample | None, list[str]]:
        try:
            return _check_entry(entry, annotated - entry.unchecked, source)
        except (ImageError, _MismatchError) as error:
            return None, [str(error).removeprefix(f"{entry.image} ").rstrip(".")]

    checked = parallel_map(check, listing.entries)
    for entry, (_, reasons) in zip(listing.entries, checked, strict=True):
        listing.skipped += [(entry.image, reason) for reason in reasons]
    return one_sample_an_image((sample for sample, _ in checked if sample), and_)


def one_sample_an_image(
    samples: Iterable[Sample], join_annotated: Callable[[_Labels, _Labels], _Labels]
) -> list[Sample]:
    """Apart, each would make negatives of the other's objects, or validate on the other."""
    by_image: dict[object, Sample] = {}
    for sample in samples:
        key = os.path.realpath(sample.path), sample.is_crop and sample.labels
        if first := by_image.get(key):
            known = set(zip(first.labels, map(bytes, first.boxes), strict=True))
            boxes = enumerate(zip(sample.labels, map(bytes, sample.boxes), strict=True))
            new = [index for index, box in boxes if box not in known]
            sample = replace(
                first,
                boxes=np.concatenate([first.boxes, sample.boxes[new]]),
                labels=(*first.labels, *(sample.labels[index] for index in new)),
                ignored=np.concatenate([first.ignored, sample.ignored[new]]),
                truncated=np.concatenate([first.truncated, sample.truncated[new]]),
                annotated=join_annotated(first.annotated, sample.annotated),
            )
        by_image[key] = sample
    return list(by_image.values())


def _check_entry(entry: Entry, annotated: frozenset[str], source: str) -> tuple[Sample, list[str]]:
    stored, turn = inspect_image(entry.image)
    width, height = turned(stored, turn)
    written = list({(box.label, box.corners): box for box in entry.annotations}.values())
    corners = np.array([box.corners for box in written], float).reshape(-1, 4)
    corners[~np.isfinite(corners) | (abs(corners) > 1e9)] = np.nan
    corners, is_share = _ordered(corners), np.array([box.relative for box in written], np.bool_)
    if is_share.any():
        corners[is_share] = _from_shares(corners[is_share], entry, (width, height))
    if not is_share.all():
        corners[~is_share] = _ordered(_upright(corners[~is_share], entry, (width, height), turn))

    kept, reasons = [], []
    for index, box in enumerate(written):
        if fault := box.fault or _fault(corners[index], width, height):
            reasons.append(f"{box.where or f'box {index + 1}'} ({box.label}) {fault}")
            annotated -= {box.label}  # that object may be anywhere, so nothing here is a negative
        else:
            kept.append(index)
    sample = Sample(
        path=entry.image,
        width=width,
        height=height,
        boxes=corners[kept].astype(np.float32),
        labels=tuple(written[index].label for index in kept),
        ignored=np.array([written[index].ignored for index in kept], np.bool_),
        truncated=np.array([written[index].truncated for index in kept], np.bool_),
        annotated=annotated,
        is_crop=entry.is_crop,
        source=source,
    )
    return sample, reasons


def _ordered(corners: _Corners) -> _Corners:
    """A box dragged from right to left is the same box."""
    return np.sort(corners.reshape(-1, 2, 2), axis=1).reshape(-1, 4)


def _from_shares(corners: _Corners, entry: Entry, size: _Size) -> _Corners:
    across, down = entry.margin or (0, 0)
    if 2 * across >= size[0] or 2 * down >= size[1]:
        raise _MismatchError(f"is {size[0]}×{size[1]} pixels, all of which is margin")
    return np.asarray(corners * np.tile(size, 2) + (across, down, -across, -down))


def _upright(corners: _Corners, entry: Entry, size: _Size, turn: Transpose | None) -> _Corners:
    """Boxes are taken as drawn on the upright image, unless the annotation shows otherwise."""
    swaps, flips_x, flips_y = _MOVES[turn]
    frame = entry.stated_size or size
    if swaps:
        only_fit_turned = _fit(corners, frame[::-1]) and not _fit(corners, frame)
        if not entry.stated_size:
            frame = frame[::-1] if only_fit_turned else frame
        elif not _same_shape(frame, size) and (entry.is_upright or only_fit_turned):
            frame = frame[::-1]  # the tool showed the photo upright, but states the stored size
    shares = corners / np.tile(frame, 2)
    if not _same_shape(frame, size):
        if not (swaps and _same_shape(frame[::-1], size)):
            raise _MismatchError(
                f"is {size[0]}×{size[1]} pixels, but its boxes are for {frame[0]:g}×{frame[1]:g}"
            )
        # The labelling tool ignored EXIF and showed the pixels as stored.
        shares = shares[:, [1, 0, 3, 2]]
        shares = np.where([flips_x, flips_y] * 2, 1 - shares, shares)
    return np.asarray(shares * np.tile(size, 2))


def _same_shape(a: _Size, b: _Size) -> bool:
    return math.isclose(a[0] / a[1], b[0] / b[1], rel_tol=_SHAPE_TOLERANCE)


def _fit(corners: _Corners, size: _Size) -> bool:
    return not (corners[:, 2:] > np.multiply(size, 1 + _SHAPE_TOLERANCE)).any()


def _fault(box: _Corners, width: int, height: int) -> str | None:
    if np.isnan(box).any():
        return "does not have four numbers"
    if geometry.wh(box).min() < SMALLEST_SIDE - 1e-6:
        return "is empty"
    inside = geometry.areas(geometry.clip(box, width, height))
    if inside < _LEAST_SHARE_INSIDE * geometry.areas(box):
        return f"lies outside the image, which is {width}×{height} pixels"
    if math.dist(geometry.wh(box), (width, height)) < 0.01 and box[:2].max() > SMALLEST_SIDE:
        return "has the image's width and height in place of its own"
    return None
