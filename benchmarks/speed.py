"""`uiuc-car` beside dlib, on one thread: uv run --group peers python -m benchmarks.speed"""

import argparse
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

import hmax
from benchmarks import dlib_peer, sets
from hmax.datasets.formats.uiuc import MULTI_SCALE
from hmax.evaluation import uiuc
from hmax.evaluation.predictions import predict
from hmax.images import read_grey

Image = TypeVar("Image")

_MIN_SIZE = 53


def milliseconds(runs: Sequence[Callable[[Image], object]], images: Sequence[Image]) -> np.ndarray:
    """The mean of each image's best of three. The runs take turns, so a busy moment slows all."""
    seconds = np.empty((3, len(runs), len(images)))
    for repeat, which, index in np.ndindex(seconds.shape):
        start = time.perf_counter()
        runs[which](images[index])
        seconds[repeat, which, index] = time.perf_counter() - start
    return 1000 * seconds.min(axis=0).mean(axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cars", default="uiuc-car", help="another model")
    model, peer = hmax.load(parser.parse_args().cars), dlib_peer.uiuc_detector()
    scenes = uiuc.load_test_set(sets.folder("uiuc"), MULTI_SCALE)
    found = list(map(peer.predict, scenes)), predict(model, scenes, min_size=_MIN_SIZE)
    hmax.set_threads(1)
    runs = [peer.run, lambda grey: model.detect(grey, min_size=_MIN_SIZE)]
    times = milliseconds(runs, [read_grey(scene.path) for scene in scenes])
    for who, predictions, taken in zip(("dlib", model.name), found, times, strict=True):
        score = uiuc.score_uiuc(scenes, predictions, MULTI_SCALE)
        share = taken / times[0]
        print(f"{who}: {score.found} of {score.cars} cars; {taken:.2f} ms, {share:.2f} of dlib's")


if __name__ == "__main__":
    main()
