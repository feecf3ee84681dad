"""The public data sets under HMAX_DATA, as the window benchmarks use them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from hmax import boxes as geometry
from hmax.datasets import Dataset, Sample, load_dataset
from hmax.datasets.splits import Purpose
from hmax.evaluation.predictions import Prediction
from hmax.evaluation.subsets import only_heights

NEAR_HEIGHTS = 100, 400


def folder(name: str) -> Path:
    return Path(os.environ["HMAX_DATA"], name)


@cache
def streetscenes(purpose: Purpose) -> Dataset:
    return load_dataset(folder("streetscenes"), purpose=purpose, rename={"pedestrian": "person"})


@cache
def voc(purpose: Purpose) -> Dataset:
    return load_dataset(folder("voc2007"), purpose=purpose, labels=["car", "person", "bicycle"])


@cache
def faces(purpose: Purpose) -> Dataset:
    name = "training" if purpose == "train" else "testing"
    return load_dataset(folder(f"faces/{name}.xml"), purpose=purpose)


def first_photos_with(dataset: Dataset, label: str, count: int) -> Dataset:
    samples = [own for own in dataset.samples if (own.has_label(label) & ~own.ignored).any()]
    return Dataset(tuple(samples[:count]), (label,))


def near_people(
    samples: Sequence[Sample], predictions: Sequence[Prediction]
) -> tuple[list[Sample], list[Prediction]]:
    """Whole, upright people of 100 to 400 pixels. Others are ignored, as are far smaller boxes."""
    near = []
    for sample in only_heights(samples, *NEAR_HEIGHTS):
        width, height = geometry.sides(sample.boxes).T
        near.append(
            replace(sample, ignored=sample.ignored | sample.truncated | (height < 2 * width))
        )
    tall = []
    for own in predictions:
        kept = np.flatnonzero(geometry.sides(own.boxes)[:, 1] >= NEAR_HEIGHTS[0] / 1.25)
        labels = [own.labels[index] for index in kept]
        tall.append(Prediction(own.boxes[kept], labels, own.scores[kept], own.confidences[kept]))
    return near, tall
