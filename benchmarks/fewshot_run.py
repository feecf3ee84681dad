"""One training and its test, as JSON. It uses only the documented API, so any release runs it."""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import hmax
from hmax.datasets import load_dataset
from hmax.images import read_rgb


def run(folder: Path, seed: int, photos: int) -> dict[str, object]:
    """`photos` keeps the first so many, or with 0 all."""
    dataset = load_dataset(folder / "train.json", purpose="train")
    if photos:
        first = dataset.samples[:photos]
        seen = [label for label in dataset.labels if any(label in one.labels for one in first)]
        dataset = replace(dataset, samples=first, labels=tuple(seen))
    start = time.process_time()
    model = hmax.train(dataset, seed=seed)
    seconds = time.process_time() - start
    hmax.set_threads(1)
    tests = load_dataset(folder / "test.json", purpose="evaluate").samples
    images = [read_rgb(sample.path) for sample in tests]
    found = [model.detect(image, min_confidence=0, max_detections=10_000) for image in images]
    start = time.process_time()
    for image in [] if photos else images:
        model.detect(image)
    return {
        "seconds": seconds,
        "ms": 1000 * (time.process_time() - start) / len(images),
        "card": model.card.model_dump(),
        "results": [result.model_dump() for result in found],
    }


if __name__ == "__main__":
    print(json.dumps(run(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))))
