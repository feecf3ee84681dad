"""A load generator that is light enough to share the server's cores, and checks every answer."""

import asyncio
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np
import uvloop

_TIMES = re.compile(rb'"(?:elapsed_ms|duration)":([\d.]+)')
_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)
_SECONDS_BETWEEN_HEALTH_CHECKS = 0.02
_SECONDS_FOR_AN_ANSWER = 120

Answer = tuple[int, bytes]  # the status, and the body without its timing


def get(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def post(path: str, body: bytes, content_type: str = "application/octet-stream") -> bytes:
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {content_type}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def post_form(path: str, image: bytes) -> bytes:
    """As Frigate sends it."""
    boundary = "5f1d3c9a7b2e4d60a8c1e7f3b9d2a4c6"
    part = f"--{boundary}\r\nContent-Disposition: form-data; name="
    start = f'{part}"api_key"\r\n\r\n\r\n{part}"image"; filename="image"\r\n\r\n'
    body = start.encode() + image + f"\r\n--{boundary}--\r\n".encode()
    return post(path, body, f"multipart/form-data; boundary={boundary}")


@dataclass
class Tally:
    """What came back. Times are in milliseconds, and only of answers with status 200."""

    seconds: float = 0
    statuses: Counter[int] = field(default_factory=Counter)
    answers: defaultdict[int, set[Answer]] = field(default_factory=lambda: defaultdict(set))
    latencies: list[float] = field(default_factory=list)
    overheads: list[float] = field(default_factory=list)  # beyond decoding and searching
    health_checks: list[float] = field(default_factory=list)

    @property
    def rate(self) -> float:
        return self.statuses[200] / self.seconds

    def percentile(self, share: float) -> float:
        return float(np.percentile(self.latencies, share))

    def differences(self, *references: "Tally") -> int:
        """How many distinct answers, other than 503, no reference gave to the same request."""
        return sum(
            status != 503
            and all((status, body) not in tally.answers[index] for tally in references)
            for index, answers in self.answers.items()
            for status, body in answers
        )


def send(
    port: int,
    requests: Sequence[bytes],
    connections: int = 1,
    count: int | None = None,
    seconds: float = 600,
    until: Callable[[], bool] = lambda: False,
    check_health: bool = False,
) -> Tally:
    """Send the requests in a cycle to a loopback port; each connection waits for its answer.

    It ends after `count` requests, after `seconds`, or when `until()` holds. A refused
    connection goes straight on, as the rudest client would.
    """
    tally = Tally()
    jobs = itertools.islice(itertools.cycle(enumerate(requests)), count)
    start = perf_counter()

    async def work() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for index, request in jobs:
            status, body, is_closed, latency = await _exchange(reader, writer, request)
            tally.statuses[status] += 1
            tally.answers[index].add((status, _TIMES.sub(b"", body)))
            if status == 200:
                tally.latencies.append(latency)
                if inside := _TIMES.search(body):
                    tally.overheads.append(latency - float(inside[1]))
            if perf_counter() > start + seconds or until():
                break
            if is_closed:
                writer.close()
                reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.close()

    async def probe() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        try:
            while check_health:
                await asyncio.sleep(_SECONDS_BETWEEN_HEALTH_CHECKS)
                tally.health_checks.append((await _exchange(reader, writer, get("/healthz")))[3])
        finally:
            writer.close()

    async def run() -> None:
        async with asyncio.timeout(seconds + _SECONDS_FOR_AN_ANSWER), asyncio.TaskGroup() as group:
            prober = group.create_task(probe())
            await asyncio.wait([group.create_task(work()) for _ in range(connections)])
            tally.seconds = perf_counter() - start
            prober.cancel()

    uvloop.run(run())
    return tally


def one_by_one(port: int, requests: Sequence[bytes]) -> Tally:
    """The serial answers, to hold others against."""
    return send(port, requests, count=len(requests))


async def _exchange(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, request: bytes
) -> tuple[int, bytes, bool, float]:
    start = perf_counter()
    writer.write(request)
    head = await reader.readuntil(b"\r\n\r\n")
    body = await reader.readexactly(int(_LENGTH.search(head)[1]))
    latency = 1000 * (perf_counter() - start)
    return int(head[9:12]), body, b"connection: close" in head.lower(), latency
