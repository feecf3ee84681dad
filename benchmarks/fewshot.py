"""Nine small tasks with default options, beside an earlier commit: accuracy, verdict and time."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.sets import folder
from hmax.datasets import Dataset, load_dataset
from hmax.detections import ByLabel, Detections
from hmax.evaluation.matching import Matches, match
from hmax.evaluation.predictions import predict
from hmax.models.card import ModelCard
from hmax.training import QuickFit

SETS = "aquarium blood cards chess potholes raccoon steel tables thermal".split()  # noqa: SIM905
FIRST_PHOTOS = 1, 3, 10
PARTS = "all", "few", "quick"

# Each library's way to leave AVX-512 unused.
AVX2 = {
    "NUMBA_CPU_NAME": "x86-64-v3",
    "NUMBA_CPU_FEATURES": "",
    "OPENBLAS_CORETYPE": "Haswell",
    "OPENCV_CPU_DISABLE": "AVX512-SKX,AVX512-ICL",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
_RUN = Path(__file__).with_name("fewshot_run.py")


def data(name: str, split: str) -> Dataset:
    purpose = "train" if split == "train" else "evaluate"
    return load_dataset(folder(f"fewshot/{name}/{split}.json"), purpose=purpose)


def by_label(result: dict) -> ByLabel:
    rows: dict[str, list[list[float]]] = {}
    for found in result["detections"]:
        row = [*found["box"].values(), found["score"], found["confidence"]]
        rows.setdefault(found["label"], []).append(row)
    tables = {label: np.array(own) for label, own in rows.items()}
    return {
        label: Detections(table[:, :4], table[:, 4], confidences=table[:, 5])
        for label, table in tables.items()
    }


def f1_share(matches: Matches, threshold: float) -> float:
    """F1 at the threshold, as a share of the best threshold's."""
    found, is_right = matches.counted()
    f1 = np.cumsum([0, *is_right]) / (np.arange(len(found) + 1) + len(matches.object_boxes))
    return float(f1[np.count_nonzero(found.confidences >= threshold)] / max(f1.max(), 1e-9))


def measure(python: Sequence[str], name: str, seed: int, photos: int = 0) -> dict[str, float]:
    """A label that the photos do not show counts as 0."""
    command = [*python, _RUN, folder(f"fewshot/{name}"), str(seed), str(photos)]
    limits = {} if photos else AVX2
    run = json.loads(subprocess.check_output(command, env=os.environ | limits))
    tests, card = data(name, "test"), ModelCard(**run["card"])
    predictions = list(map(by_label, run["results"]))
    matches = {label: match(tests.samples, predictions, label) for label in tests.labels}
    curves = 100 * np.mean([own.precision_curves().mean(axis=1) for own in matches.values()], 0)
    return {
        "AP50": curves[0],
        "COCO AP": curves.mean(),
        "F1 share": np.mean([f1_share(matches[one], card.threshold(one)) for one in matches]),
        "training s": run["seconds"],
        "detection ms": run["ms"],
        "labels": len(matches),
        "in interval": sum(
            own.interval[0] <= 100 * matches[label].ap50 <= own.interval[1]
            for label, own in card.validation.items()
        ),
    }


def show(title: str, rows: dict[str, list[dict[str, float]]]) -> dict[str, float]:
    """Each set's mean over its runs, and the mean of those. Detection's is geometric."""
    columns = list(next(iter(rows.values()))[0])
    table = np.array([np.mean([list(run.values()) for run in runs], 0) for runs in rows.values()])
    means = dict(zip(columns, table.mean(axis=0), strict=True))
    if "detection ms" in means:
        means["detection ms"] = np.exp(np.log(table[:, columns.index("detection ms")]).mean())
    print(f"\n{title:12}" + "".join(f"{column:>14}" for column in columns))
    for name, row in [*zip(rows, table, strict=True), ("mean", means.values())]:
        print(f"{name:12}" + "".join(f"{value:14.2f}" for value in row), flush=True)
    return means


def beside(commit: str, names: Sequence[str], seeds: int) -> None:
    """The two take turns, so that a machine's drift falls on both."""
    with tempfile.TemporaryDirectory() as tree:
        archive = subprocess.check_output(["git", "archive", commit])
        subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
        pythons = {
            commit: ["uv", "run", "-q", "--no-dev", "--project", tree, "python"],
            "this tree": [sys.executable],
        }
        rows = {who: {name: [] for name in names} for who in pythons}
        for python in pythons.values():
            measure(python, "raccoon", 0)  # compiles the kernels
        for name in names:
            for seed in range(seeds):
                for who, python in pythons.items():
                    rows[who][name].append(measure(python, name, seed))
    old, new = (show(who, own) for who, own in rows.items())
    for column in ("training s", "detection ms"):
        print(f"{column}: {new[column] / old[column]:.2f} of {commit}'s")
    print(f"The interval holds {new['in interval'] / new['labels']:.0%} of the labels.")


def few(names: Sequence[str], seeds: int) -> None:
    def run(name: str, seed: int) -> dict[str, float]:
        return {
            f"AP50 of {count}": measure([sys.executable], name, seed, count)["AP50"]
            for count in FIRST_PHOTOS
        }

    show("first photos", {name: [run(name, seed) for seed in range(seeds)] for name in names})


def quick(names: Sequence[str]) -> None:
    """One photo is added at a time. The time is that of the slowest fit, on all cores."""

    def run(name: str, most: int) -> dict[str, float]:
        dataset, tests, fits = data(name, "train"), data(name, "test"), QuickFit()
        figures = {"slowest s": 0.0}
        for count in range(1, most + 1):
            first, start = dataset.samples[:count], time.perf_counter()
            seen = [label for label in dataset.labels if any(label in one.labels for one in first)]
            model = fits.fit(replace(dataset, samples=first, labels=tuple(seen)))
            figures["slowest s"] = max(figures["slowest s"], time.perf_counter() - start)
            if count in FIRST_PHOTOS:
                found = predict(model, tests.samples)
                scores = [match(tests.samples, found, label).ap50 for label in tests.labels]
                figures[f"AP50 of {count}"] = 100 * np.mean(scores)
        return figures

    run(names[0], 1)  # compiles the kernels
    show("quick fit", {name: [run(name, max(FIRST_PHOTOS))] for name in names})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--beside", default="1d9b7e8", help="The commit to compare with.")
    arguments = parser.parse_args()
    if "all" in arguments.parts:
        beside(arguments.beside, arguments.sets, arguments.seeds)
    if "few" in arguments.parts:
        few(arguments.sets, arguments.seeds)
    if "quick" in arguments.parts:
        if os.environ.items() >= AVX2.items():
            quick(arguments.sets)
        else:  # the libraries read their limits as they load
            again = [sys.executable, "-m", "benchmarks.fewshot", *sys.argv[1:], "--parts", "quick"]
            subprocess.run(again, env=os.environ | AVX2, check=True)


if __name__ == "__main__":
    main()
