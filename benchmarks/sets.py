"""The public data sets under HMAX_DATA, as the window benchmarks use them."""

import os
from functools import cache
from pathlib import Path

from hmax.datasets import Dataset, load_dataset
from hmax.datasets.splits import Purpose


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
    samples = [sample for sample in dataset.samples if label in sample.object_labels]
    return Dataset(tuple(samples[:count]), (label,))
