"""`street` beside NanoDet-m, dlib and an earlier `street`: AP50, and time on one thread.

uv run --group peers python -m benchmarks.street_peers NANODET_FOLDER INRIA_FOLDER
"""

import argparse
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import hmax
from benchmarks import dlib_peer, sets
from benchmarks.nanodet import NanoDet
from benchmarks.speed import milliseconds
from benchmarks.street import Predict, rows_of
from benchmarks.wide import SIZES, collage, jpeg
from hmax.evaluation.matching import match
from hmax.evaluation.predictions import predict
from hmax.images import read_grey, read_rgb

DLIB_SIZE = 55  # the smallest that its filters find


def earlier_street(commit: str) -> hmax.Model:
    with tempfile.TemporaryDirectory() as folder:
        content = subprocess.check_output(
            ["git", "show", f"{commit}:model_store/street.safetensors"]
        )
        (path := Path(folder, "earlier.safetensors")).write_bytes(content)
        return hmax.load(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nanodet", type=Path, help="holds nanodet_m.param and nanodet_m.bin")
    parser.add_argument("inria", type=Path, help="INRIA's whole photos, with VOC files")
    parser.add_argument("--model", default="street")
    parser.add_argument("--beside", default="1d9b7e8", help="the earlier commit")
    arguments = parser.parse_args()
    street, earlier = hmax.load(arguments.model), earlier_street(arguments.beside)
    nanodet, dlib = NanoDet(arguments.nanodet), dlib_peer.street_detector(*street.labels)
    predictors: dict[str, Predict] = {
        "street": partial(predict, street),
        "NanoDet-m": lambda samples: [nanodet.detect(read_rgb(one.path), 0.02) for one in samples],
        f"street from {DLIB_SIZE}": partial(predict, street, min_size=DLIB_SIZE),
        "dlib": lambda samples: list(map(dlib.predict, samples)),
        "earlier street": partial(predict, earlier),
    }
    for who, run in predictors.items():
        rows = rows_of(run, arguments.inria).items()
        print(f"{who}:", ", ".join(f"{name} {100 * match(*row).ap50:.1f}" for name, row in rows))

    hmax.set_threads(1)
    paths = [sample.path for sample in sets.streetscenes("evaluate").samples]
    pairs = [(read_rgb(path), read_grey(path)) for path in paths]
    runs = [
        lambda pair: street.detect(pair[0]),
        lambda pair: nanodet.detect(pair[0]),
        lambda pair: street.detect(pair[0], min_size=DLIB_SIZE),
        lambda pair: dlib.run(pair[1]),
        lambda pair: earlier.detect(pair[1]),
    ]
    ms = milliseconds(runs, pairs)
    for who, taken in zip(predictors, ms, strict=True):
        print(f"{who}: {taken:.2f} ms at 640×480")
    print(
        f"street takes {ms[0] / ms[1]:.2f} of NanoDet-m's time, and {ms[2] / ms[3]:.2f} of dlib's"
    )
    now, before = milliseconds([street.detect, earlier.detect], [jpeg(collage(*SIZES["12 MP"]))])
    print(f"A 12-megapixel JPEG: {now:.0f} ms, {now / before:.2f} of the earlier {before:.0f} ms")


if __name__ == "__main__":
    main()
