"""Detection time and accuracy on one thread, in turn with dlib and OpenCV's HOG.

    uv run --group peers python -m benchmarks.speed

Images are decoded beforehand. A time is the mean over the images of each one's best of 3 runs.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import hmax
from benchmarks import dlib_peer, sets
from hmax.datasets import Sample
from hmax.datasets.formats.uiuc import MULTI_SCALE
from hmax.detections import ByLabel, Detections
from hmax.evaluation import uiuc
from hmax.evaluation.matching import match, scorable_labels
from hmax.evaluation.predictions import predict
from hmax.images import read_grey
from hmax.types import Grey

STREET_MIN_SIZE = 55

Scorer = Callable[[Sequence[Sample], Sequence[ByLabel]], str]


def milliseconds(runs: Sequence[Callable[[Grey], object]], images: Sequence[Grey]) -> np.ndarray:
    """The runs take turns, so that a busy moment of the machine slows them alike."""
    seconds = np.empty((3, len(runs), len(images)))
    for repeat, which, index in np.ndindex(seconds.shape):
        start = time.perf_counter()
        runs[which](images[index])
        seconds[repeat, which, index] = time.perf_counter() - start
    return 1000 * seconds.min(axis=0).mean(axis=1)


def cars_found(samples: Sequence[Sample], predictions: Sequence[ByLabel]) -> str:
    score = uiuc.score_uiuc(samples, predictions, MULTI_SCALE)
    return f"{score.found} of {score.cars}"


def ap50s(samples: Sequence[Sample], predictions: Sequence[ByLabel]) -> str:
    labels = sorted(predictions[0].keys() & scorable_labels(samples))
    scores = (f"{label} {100 * match(samples, predictions, label).ap50:.1f}" for label in labels)
    return "AP50 " + ", ".join(scores)


def compare(
    name: str,
    samples: Sequence[Sample],
    score: Scorer,
    model: hmax.Model,
    peer: dlib_peer.Detector,
    min_size: float,
) -> None:
    labels = list(peer.filters)
    theirs, ours, by_default = milliseconds(
        [
            peer.run,
            lambda grey: model.detect(grey, labels=labels, min_size=min_size),
            lambda grey: model.detect(grey, labels=labels),
        ],
        [read_grey(sample.path) for sample in samples],
    )
    print(f"{name}, from {min_size} pixels")
    print(f"  dlib: {theirs:.2f} ms; {score(samples, list(map(peer.predict, samples)))}")
    accuracy = score(samples, predict(model, samples, labels=labels, min_size=min_size))
    print(f"  {model.name}: {ours:.2f} ms, {ours / theirs:.2f} of dlib's; {accuracy}")
    accuracy = score(samples, predict(model, samples, labels=labels))
    print(f"  at its default sizes: {by_default:.2f} ms; {accuracy}", flush=True)


def report_opencv(samples: Sequence[Sample]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        np.savez(
            images := Path(scratch, "images.npz"), *(read_grey(sample.path) for sample in samples)
        )
        uv = ["uv", "run", "-q", "--isolated", "--no-project", "--with=opencv-python-headless<5"]
        script = Path(__file__).with_name("opencv_hog.py")
        lines = subprocess.check_output([*uv, script, images, str(STREET_MIN_SIZE)]).splitlines()
    rows = list(map(json.loads, lines))
    predictions = [
        {"person": Detections(np.reshape(row["boxes"], (-1, 4)), np.array(row["scores"]))}
        for row in rows
    ]
    taken = 1000 * np.mean([row["seconds"] for row in rows])
    print(f"  OpenCV's HOG, people alone, one run: {taken:.0f} ms; {ap50s(samples, predictions)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--no-cascade", action="store_true", help="only what the cascade costs in accuracy"
    )
    parser.add_argument("--cars", help="only UIUC, with this model in place of uiuc-car")
    parser.add_argument("--no-opencv", action="store_true")
    arguments = parser.parse_args()
    cars, street = hmax.load(arguments.cars or "uiuc-car"), hmax.load("street")
    scenes = uiuc.load_test_set(sets.folder("uiuc"), MULTI_SCALE)
    photos = sets.streetscenes("evaluate").samples
    if arguments.no_cascade:
        for model, samples, score in (
            (cars, scenes, cars_found),
            (street, photos, ap50s),
            (street, sets.voc("evaluate").samples, ap50s),
        ):
            unfiltered = model.with_filters(threshold=-100, quota=1000)
            gated, ungated = (
                score(samples, predict(variant, samples)) for variant in (model, unfiltered)
            )
            print(f"{model.name} on {samples[0].source}: {gated}; with no cascade, {ungated}")
        return
    if arguments.cars:
        peer = dlib_peer.uiuc_detector()
        hmax.set_threads(1)
        compare("UIUC multi-scale", scenes, cars_found, cars, peer, 53)
        return
    peers = (
        dlib_peer.uiuc_detector(),
        *(dlib_peer.street_detector(*labels) for labels in (["car"], street.labels)),
    )
    hmax.set_threads(1)
    compare("UIUC multi-scale", scenes, cars_found, cars, peers[0], 53)
    compare("StreetScenes, cars", photos, ap50s, street, peers[1], STREET_MIN_SIZE)
    compare("StreetScenes, three labels", photos, ap50s, street, peers[2], STREET_MIN_SIZE)
    if not arguments.no_opencv:
        report_opencv(photos)


if __name__ == "__main__":
    main()
