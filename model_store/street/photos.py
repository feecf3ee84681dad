"""The training photos, with the teacher's boxes where their own labels leave objects out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from benchmarks.inria import inria_photos
from hmax import boxes as geometry
from hmax.datasets import Sample, load_dataset
from hmax.types import Array
from model_store.street.teacher import Marked, marked_objects

LABELS = "car", "person", "bicycle"

_ALIKE = {"truck": "car", "bus": "car", "motorcycle": "bicycle"}  # the teacher confuses them
_SURE, _SAME_OBJECT = 0.9, 0.3
_LEFT_OUT_WORTH = 0.5
_TEACHER_PIXELS = {"streetscenes": 480_000, "inria": 250_000}


class Photo(NamedTuple):
    """
    Attributes:
        worths: Of each box, as the score to learn. An object that people left out, though they
            labelled its kind, is far or half hidden, and so ranks below those in plain view.
    """

    sample: Sample
    worths: Array

    def for_scoring(self) -> Self:
        """A left-out object is neither a miss nor a false box."""
        ignored = self.sample.ignored | (self.worths < 1)
        return self._replace(sample=replace(self.sample, ignored=ignored))


def training_photos(data: Path, voc: Path, inria: Path, work: Path) -> dict[str, list[Photo]]:
    """By source. `data` has our subsets, and `voc` is all of trainval."""
    streets = load_dataset(data / "streetscenes", purpose="train", rename={"pedestrian": "person"})
    left_out = set((data / "voc2007/ImageSets/Main/val.txt").read_text().split())
    every = load_dataset(voc, purpose="train", split="trainval", labels=LABELS).samples
    kept = sorted((one for one in every if one.path.stem not in left_out), key=lambda one: one.path)
    sources = {"streetscenes": streets.samples, "inria": inria_photos(inria, "TRAIN")}
    return {
        name: _completed(samples, _TEACHER_PIXELS[name], work) for name, samples in sources.items()
    } | {"voc": [Photo(one, np.ones(len(one.boxes), np.float32)) for one in kept]}


def _completed(samples: Sequence[Sample], pixels: int, work: Path) -> list[Photo]:
    marks = [marked_objects(sample, pixels, work) for sample in samples]
    margins = {label: _margin(samples, marks, label) for label in LABELS}
    return [_joined(sample, own, margins) for sample, own in zip(samples, marks, strict=True)]


def _margin(samples: Sequence[Sample], marks: Sequence[list[Marked]], label: str) -> Array:
    """By how many pixels a source's boxes are looser than the teacher's, at each side."""
    gaps = []
    for sample, own in zip(samples, marks, strict=True):
        boxes = sample.objects(label)
        for box in (np.float32([one.box]) for one in own if one.label == label):
            gaps += list(boxes[geometry.iou(box, boxes)[0] > _SAME_OBJECT] - box)
    return np.median(gaps, axis=0) if gaps else np.zeros(4)


def _joined(sample: Sample, marks: list[Marked], margins: dict[str, Array]) -> Photo:
    boxes, labels, ignored = list(sample.boxes), list(sample.labels), list(sample.ignored)
    worths = [1.0] * len(boxes)
    for mark in sorted(marks, key=lambda mark: -mark.chance):
        if (label := _ALIKE.get(mark.label, mark.label)) not in LABELS:
            continue
        box = np.float32([mark.box + margins[label]])
        if geometry.wh(box).min() < 1:
            continue
        others = np.reshape(boxes, (-1, 4))[np.array(labels, str) == label]
        if geometry.iou(box, others).max(initial=0) > 1.5 * _SAME_OBJECT:
            continue
        is_part = geometry.ioa(box, others).max(initial=0) > 0.8
        boxes.append(box[0])
        labels.append(label)
        ignored.append(mark.chance < _SURE or mark.label != label or is_part)
        worths.append(_LEFT_OUT_WORTH if label in sample.annotated else 1)
    joined = replace(
        sample,
        boxes=np.float32(boxes).reshape(-1, 4),
        labels=tuple(labels),
        ignored=np.array(ignored, np.bool_),
        truncated=np.zeros(len(boxes), np.bool_),
        annotated=frozenset(LABELS),
    )
    return Photo(joined, np.float32(worths))
