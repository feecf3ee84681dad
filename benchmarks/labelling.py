"""`hmax label`, with a user who is played from each small task's true boxes.

The user takes the photo that the page would give, keeps each suggestion that is right as it
stands, mends or deletes the others, and draws the rest. They accept at once, so the model gets no
spare time.
"""

import argparse
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks import sets
from benchmarks.labeller import Labeller, labelling
from hmax.datasets import Sample, load_dataset
from hmax.labelling.sheets import Mark, all_within
from hmax.labelling.trials import RIGHT_IOU, compare

PHOTOS = 60
_STRICT_IOU = 0.7


def photos_of(name: str, count: int = PHOTOS) -> Sequence[Sample]:
    """No task has so many training photos, so its first test photos make up the number."""
    files = (sets.folder(f"fewshot/{name}/{split}.json") for split in ("train", "test"))
    return [one for file in files for one in load_dataset(file, purpose="train").samples][:count]


def play(page: Labeller, truths: Mapping[str, Sample]) -> tuple[Counter[str], list[float]]:
    """What became of the boxes, and the seconds from each confirmation to better suggestions."""
    first, *others = sorted({label for sample in truths.values() for label in sample.labels})
    page.ask("PUT", "labels/1", name=first)
    numbers = {first: 1} | {label: page.ask("POST", "labels", name=label) for label in others}
    names = {key: name for name, key in page.photos().items()}
    counts, waits, key, shown = Counter[str](), [], page.ask("GET", "next"), []
    while key:
        sample = truths[names[key]]
        boxes = zip(sample.labels, sample.boxes.tolist(), sample.ignored.tolist(), strict=True)
        marks = (Mark(label=numbers[name], box=box, ignored=flag) for name, box, flag in boxes)
        true = all_within(marks, sample.width, sample.height)
        outcomes = compare(shown, true, RIGHT_IOU)
        counts.update(outcome.fate for outcome in outcomes)
        counts["strict"] += sum(one.fate != "kept" for one in compare(shown, true, _STRICT_IOU))
        final = [one.suggestion if one.fate == "kept" else one.truth for one in outcomes]
        following, start = page.ask("GET", f"next?after={key}"), time.perf_counter()
        page.save(key, [*filter(None, final), *(mark for mark in true if mark.ignored)])
        if key := following:
            page.wait_until_learned()
            shown = page.suggestions(key)
            waits.append(time.perf_counter() - start)
    return counts, waits


def main() -> None:
    every = sorted(path.parent.name for path in sets.folder("fewshot").glob("*/train.json"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=every)
    parser.add_argument("--photos", type=int, default=PHOTOS)
    parser.add_argument("--keep", type=Path, help="a new folder for the photos and their boxes")
    arguments, shares = parser.parse_args(), []
    print(
        f"set | boxes | drawn | mended | deleted | share | at {_STRICT_IOU} | s: 1st, median, max"
    )
    for name in arguments.sets:
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(arguments.keep or scratch, name)).mkdir(parents=True)
            samples = enumerate(photos_of(name, arguments.photos))
            truths = {f"{number}{sample.path.suffix}": sample for number, sample in samples}
            for file, sample in truths.items():
                shutil.copy(sample.path, folder / file)
            with labelling(folder) as page:
                time.sleep(2)  # to draw the first box
                counts, waits = play(page, truths)
        boxes = counts["kept"] + counts["mended"] + counts["drawn"]
        edits = [counts[fate] for fate in ("drawn", "mended", "deleted")]
        shares.append((sum(edits) / boxes, counts["strict"] / boxes))
        seconds = f"{waits[0]:.1f}, {np.median(waits):.1f}, {max(waits):.1f}"
        print(name, boxes, *edits, *np.round(shares[-1], 2), seconds, sep=" | ", flush=True)
    print("mean share {:.3f}, and {:.3f} at the stricter IoU".format(*np.mean(shares, axis=0)))


if __name__ == "__main__":
    main()
