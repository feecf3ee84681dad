"""`street` on inputs of every size and texture, through each interface, and training at scale.

uv run python -m benchmarks.wide [PART...]
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import hmax
from benchmarks import sets
from benchmarks.service import timed
from benchmarks.serving import HMAX, serving
from benchmarks.traffic import one_by_one, post
from hmax.images import read_rgb
from hmax.threads import available_cpus

SIZES = {
    "thumbnail": (128, 96),
    "320×320": (320, 320),
    "1.2 MP": (1265, 949),
    "1080p": (1920, 1080),
    "12 MP": (4000, 3000),
    "48 MP": (8000, 6000),
}


def collage(width: int, height: int) -> Image.Image:
    """Street photos side by side, so that every size is as busy as the others."""
    image, samples = Image.new("RGB", (width, height)), sets.streetscenes("evaluate").samples
    for index, (row, column) in enumerate(np.ndindex(height // 480 + 1, width // 640 + 1)):
        with Image.open(samples[index % len(samples)].path) as photo:
            image.paste(photo, (640 * column, 480 * row))
    return image


def jpeg(image: Image.Image) -> bytes:
    image.save(stream := io.BytesIO(), "JPEG", quality=85)
    return stream.getvalue()


def best_ms(run: Callable[[], object]) -> float:
    return 1000 * min(timeit.repeat(run, number=1, repeat=3))


def measured(*arguments: object, **env: str) -> str:
    """The time and peak memory of one command."""
    start = time.perf_counter()
    command = [*HMAX, *map(str, arguments)]
    # A child's peak starts from its parent's, so a small process of its own does the waiting.
    waiter = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, "
        "capture_output=True); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = subprocess.check_output([sys.executable, "-c", waiter, *command], env=os.environ | env)
    return f"{time.perf_counter() - start:.1f} s, {int(peak) / 1024:.0f} MB"


def detection(scratch: Path) -> None:
    """Milliseconds on one thread, unless it says otherwise."""
    noise = np.random.default_rng(0).integers(0, 256, (1080, 1920), np.uint8)
    files = {name: jpeg(collage(*size)) for name, size in SIZES.items()}
    files["1080p flat"] = jpeg(Image.new("RGB", (1920, 1080), "grey"))
    files["1080p noise"] = jpeg(Image.fromarray(noise))
    model = hmax.load("street")
    print("input | array | on all cores | min_confidence=0 | JPEG | HTTP | command, seconds")
    with serving("--threads", 1, "--default-model", "street") as server:
        for name, file in files.items():
            (path := scratch / "photo.jpg").write_bytes(file)
            on_array = partial(model.detect, read_rgb(file))
            hmax.set_threads(available_cpus())
            on_all_cores = best_ms(on_array)
            hmax.set_threads(1)
            times = [
                best_ms(on_array),
                on_all_cores,
                best_ms(partial(on_array, min_confidence=0)),
                best_ms(partial(model.detect, file)),
                min(one_by_one(server.port, [post("/v1/detect", file)] * 3).latencies),
                timed("detect", path, "--model", "street", "--threads", 1),
            ]
            print(name, *(f"{taken:.3g}" for taken in times), sep=" | ", flush=True)


def start(scratch: Path) -> None:
    """A first detection with no compiled kernels, one with them, and one of 48 megapixels."""
    small, large = sets.streetscenes("evaluate").samples[0].path, scratch / "large.jpg"
    large.write_bytes(jpeg(collage(*SIZES["48 MP"])))
    for name, path in (("no cache", small), ("cached", small), ("48 MP", large)):
        print(name, measured("detect", path, "--model", "street", NUMBA_CACHE_DIR=str(scratch)))


def _train(scratch: Path, name: str, rows: list[tuple[object, ...]]) -> None:
    lines = ["image,x_min,y_min,x_max,y_max", *(",".join(map(str, row)) for row in rows)]
    (table := scratch / "boxes.csv").write_text("\n".join(lines))
    options = "--name", "trial", "--force", "--model-store", scratch
    print(f"{name}: {measured('train', table, *options)}", flush=True)


def _car_rows(scratch: Path, photos: int, zoom: float = 1) -> list[tuple[object, ...]]:
    """The cars of so many photos. Files repeat under new names, and are enlarged by `zoom`."""
    samples = sets.first_photos_with(sets.streetscenes("train"), "car", 400 if zoom == 1 else 40)
    rows = []
    for index in range(photos):
        first = index % len(samples.samples)
        sample, path = samples.samples[first], scratch / f"{zoom}-{index}.jpg"
        if first < index:
            path.hardlink_to(scratch / f"{zoom}-{first}.jpg")
        elif not path.exists():
            with Image.open(sample.path) as photo:
                photo.resize((round(640 * zoom), round(480 * zoom))).save(path, quality=90)
        rows += [(path.name, *box) for box in zoom * sample.boxes[sample.has_label("car")]]
    return rows


def training(scratch: Path) -> None:
    """`hmax train` as a whole command, on all cores."""
    rows = _car_rows(scratch, 2400)
    for count in (20, 5000):
        _train(scratch, f"{count} boxes", rows[:count])


def large_photos(scratch: Path) -> None:
    """`hmax train` on a thousand photos of 12 megapixels."""
    _train(scratch, "1,000 photos", _car_rows(scratch, 1000, zoom=6.25))


PARTS = {part.__name__: part for part in (detection, start, training, large_photos)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    for name in parser.parse_args().parts or PARTS:
        print(f"\n{name}: {PARTS[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))


if __name__ == "__main__":
    main()
