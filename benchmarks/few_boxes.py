"""Training on a few dozen boxes with default options, beside dlib: accuracy and time."""

import time
from collections.abc import Sequence

import hmax
from benchmarks import dlib_peer, sets
from benchmarks.subsets import only_images_with
from hmax.datasets import Dataset, Sample
from hmax.detections import ByLabel
from hmax.evaluation.detection import score_label
from hmax.evaluation.predictions import predict


def compare(
    name: str, dataset: Dataset, tests: Sequence[Sample], area: int, cost: float, zoom: float = 1
) -> None:
    """`area`, `cost` and `zoom` are dlib's settings."""
    (label,) = dataset.labels
    boxes = sum(len(sample.objects(label)) for sample in dataset.samples)

    def report(
        who: str, seconds: float, predictions: Sequence[ByLabel], least: float = 0.5
    ) -> None:
        scores = score_label(tests, predictions, label, least)
        print(
            f"{name} ({boxes} boxes), {who}: {seconds:.1f} s; AP50 {scores.ap50}; by default, "
            f"{scores.found} of {scores.objects} found and {scores.false_boxes} false",
            flush=True,
        )

    start = time.perf_counter()
    model = hmax.train(dataset)
    report("hmax", time.perf_counter() - start, predict(model, tests), model.card.threshold(label))
    start = time.perf_counter()
    trained = dlib_peer.train(dlib_peer.scenes_of(dataset.samples, label, zoom), area, cost)
    peer = dlib_peer.Detector({label: trained}, zoom)
    report("dlib", time.perf_counter() - start, list(map(peer.predict, tests)))


def main() -> None:
    hmax.train(sets.faces("train"))  # compiles or loads the kernels
    compare("faces", sets.faces("train"), sets.faces("evaluate").samples, 6400, 1, zoom=2)
    streets, tests = sets.streetscenes("train"), sets.streetscenes("evaluate").samples
    for count in (16, 30):
        compare(
            f"cars, {count} photos", sets.first_photos_with(streets, "car", count), tests, 3000, 100
        )
    bicycles = sets.first_photos_with(sets.voc("train"), "bicycle", 35)
    tests = only_images_with(sets.voc("evaluate").samples, "bicycle")
    compare("bicycles, 35 photos", bicycles, tests, 3000, 100)


if __name__ == "__main__":
    main()
