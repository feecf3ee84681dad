"""The service and the command, as users run them.

    uv run python -m benchmarks.service [PART...] [--seconds S] [--model NAME]

The photos are StreetScenes `val` from HMAX_DATA. The load generator shares the server's cores.
"""

import argparse
import io
import json
import os
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psutil
from PIL import Image

import hmax
from benchmarks.serving import HMAX, Server, serving
from benchmarks.traffic import Tally, get, one_by_one, post, post_form, send


@cache
def photo_paths() -> list[Path]:
    folder = Path(os.environ["HMAX_DATA"]).resolve() / "streetscenes"
    records = json.loads((folder / "val.json").read_text())["images"]
    return [folder / "images" / Path(record["file_name"]).name for record in records]


@cache
def photos(size: tuple[int, int] = (640, 480), count: int = 100, kind: str = "JPEG") -> list[bytes]:
    files = []
    for path in photo_paths()[:count]:
        with Image.open(path) as photo, io.BytesIO() as stream:
            photo.resize(size).save(stream, kind)
            files.append(stream.getvalue())
    return files


def detections(size: tuple[int, int] = (640, 480), count: int = 100) -> list[bytes]:
    return [post("/v1/detect", photo) for photo in photos(size, count)]


def latency(tally: Tally) -> str:
    return f"p50 {tally.percentile(50):.1f} ms, p99 {tally.percentile(99):.1f} ms"


def health(tally: Tally) -> str:
    checks = tally.health_checks
    return f"slowest health check {max(checks):.0f} ms" if checks else "no health checks"


def load(seconds: float) -> None:
    """Throughput and latency by connections; each answer is held against the serial one."""
    cases = [
        ({}, (1, 8, 256)),
        ({"HMAX_QUEUE_REQUESTS": "64"}, (256,)),
        ({"NUMBA_THREADING_LAYER": "workqueue"}, (8, 256)),
    ]
    requests = detections()
    for environment, counts in cases:
        with serving(**environment) as server:
            serial = one_by_one(server.port, requests)
            for count in counts:
                tally = send(server.port, requests, count, seconds=seconds, check_health=count > 1)
                print(
                    f"{count} connections {environment or ''}: {tally.rate:.0f}/s, "
                    f"{latency(tally)}, statuses {dict(tally.statuses)}, "
                    f"{tally.differences(serial)} differ from serial, {health(tally)}"
                )


def overhead(seconds: float) -> None:
    """What HTTP adds to decoding and searching, on one kept-alive connection."""
    with serving() as server:
        for size, count in (((320, 320), 100), ((640, 480), 100), ((4000, 3000), 3)):
            one_by_one(server.port, detections(size, count))
            tally = send(server.port, detections(size, count), seconds=seconds / 2)
            added = statistics.median(tally.overheads)
            print(f"{size[0]}×{size[1]}: {latency(tally)}; HTTP adds {added:.2f} ms at the median")


def camera(seconds: float) -> None:
    """320×320 JPEGs through the DeepStack route, as Frigate sends them."""
    requests = [post_form("/v1/vision/detection", photo) for photo in photos((320, 320))]
    with serving() as server:
        one_by_one(server.port, requests)
        tally = send(server.port, requests, seconds=seconds)
    print(f"{latency(tally)}, slowest {max(tally.latencies):.1f} ms, {dict(tally.statuses)}")


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Hold this process, and those that it starts, to so many cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def cores(seconds: float) -> None:
    """A stream of requests on 8 connections, with everything on one core and then on two."""
    rates = []
    for count in (1, 2):
        with on_cores(count), serving() as server:
            one_by_one(server.port, detections())
            rates.append(send(server.port, detections(), 8, seconds=seconds).rate)
    print(f"{rates[0]:.0f}/s on one core, {rates[1]:.0f}/s on two: {rates[1] / rates[0]:.2f}×")


def swaps(_: float, count: int = 100) -> None:
    """Replace a model under load, each time as soon as the last replacement is served."""
    first = hmax.load()
    versions = [first.with_card(description="replaced"), first]
    requests = [post("/v1/detect?model=mine", photo) for photo in photos((320, 240), 20)]
    with tempfile.TemporaryDirectory() as store, serving("--model-store", store) as server:
        delays, references = [], []

        def swap(number: int) -> None:
            model, start = versions[number % 2], time.monotonic()
            model.save(Path(store, "mine.safetensors"))
            with hmax.Client(server.url) as client:
                while ("mine", model.version) not in {(m.name, m.version) for m in client.models()}:
                    time.sleep(0.02)
            delays.append(time.monotonic() - start)

        for number in range(2):
            swap(number)
            references.append(one_by_one(server.port, requests))
        delays.clear()
        swapper = threading.Thread(target=lambda: list(map(swap, range(count))), daemon=True)
        swapper.start()
        tally = send(server.port, requests, 8, until=lambda: not swapper.is_alive())
    print(
        f"{len(delays)} swaps, each served within {max(delays):.1f} s; statuses "
        f"{dict(tally.statuses)}, {tally.differences(*references)} answers from neither version"
    )


def megabytes(server: Server) -> float:
    return psutil.Process(server.process.pid).memory_info().rss / 2**20


def memory(_: float) -> None:
    """Resident memory when idle, and over 50,000 requests of every kind."""
    small, junk = photos((200, 150), 20), b"not an image" * 1000
    requests = [
        *(post("/v1/detect?model=uiuc-car&min_confidence=0", photo) for photo in small),
        *(post_form("/v1/vision/detection", photo) for photo in photos((320, 320), 8)),
        *(post("/v1/detect", photos((200, 150), 1, kind)[0]) for kind in ("PNG", "WEBP", "GIF")),
        *detections(count=3),
        *detections((1280, 720), 1),
        post("/v1/detect?region=100,100,400,300&min_size=40", photos()[0]),
        post("/v1/explain?label=car&box=20,40,180,110", small[0]),
        *(post("/v1/detect", body) for body in (b"", junk, photos()[0][:20_000])),
        *(post(f"/v1/detect?{query}", junk) for query in ("model=none", "labels=none")),
        *map(get, ("/healthz", "/v1/models", "/metrics", "/none")),
    ]
    with serving() as server, hmax.Client(server.url) as client:
        print(f"Idle: {megabytes(server):.0f} MB")
        requests += [post(f"/v1/detect?model={card.name}", small[0]) for card in client.models()]
        send(server.port, requests, 8, count=2000)
        sizes, statuses = [megabytes(server)], Counter[int]()
        for _ in range(10):
            statuses += send(server.port, requests, 8, count=5000).statuses
            sizes.append(megabytes(server))
    print(f"After 2,000 to settle, then after each 5,000: {[round(size) for size in sizes]} MB")
    print(f"Most growth {max(sizes) / sizes[0] - 1:.1%}; statuses {dict(statuses)}")


def largest(_: float) -> None:
    """The server's peak memory for one image at a time, up to the limit of 120 megapixels."""
    with io.BytesIO() as stream:
        Image.new("RGBA", (12_000, 10_000), "grey").save(stream, "PNG", compress_level=1)
        cases = {
            "12 MP JPEG": photos((4000, 3000), 1)[0],
            "120 MP JPEG": photos((12_000, 10_000), 1)[0],
            "120 MP RGBA PNG": stream.getvalue(),
        }
    with serving() as server:
        for name, image in cases.items():
            tally = send(server.port, [post("/v1/detect", image)], count=1, check_health=True)
            status = Path(f"/proc/{server.process.pid}/status").read_text()
            peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
            print(
                f"{name}: {tally.latencies[0] / 1000:.2f} s, peak {peak:.0f} MB, then "
                f"{megabytes(server):.0f} MB; {health(tally)}"
            )


def timed(*arguments: object, repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run([*HMAX, *map(str, arguments)], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command(_: float) -> None:
    """Whole commands, with the kernels already in their cache."""
    model = ["--model", os.environ["HMAX_DEFAULT_MODEL"]]
    with serving():
        pass
    with serving() as server:
        print(f"hmax serve: ready after {server.seconds_to_ready:.2f} s")
    print(f"hmax --help: {timed('--help', repeats=9):.2f} s")
    print(f"hmax detect, one photo: {timed('detect', photo_paths()[0], *model, repeats=3):.2f} s")
    for threads in (1, 2):
        seconds = timed("detect", *photo_paths() * 10, *model, "--threads", threads)
        print(f"hmax detect, 1,000 photos, {threads} threads: {seconds:.1f} s")


PARTS = {
    part.__name__: part for part in (load, overhead, camera, cores, command, largest, swaps, memory)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--seconds", type=float, default=10, help="for each timed run")
    parser.add_argument("--model", default=hmax.load().name)
    arguments = parser.parse_args()
    if "HMAX_DATA" not in os.environ:
        parser.error("set HMAX_DATA to the folder that holds streetscenes/")
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    os.environ["HMAX_DEFAULT_MODEL"] = arguments.model
    for name in arguments.parts or PARTS:
        print(f"\n{name} ({arguments.model}): {PARTS[name].__doc__}", flush=True)
        PARTS[name](arguments.seconds)


if __name__ == "__main__":
    main()
