"""The threads that decode and search, and the bounded queue in front of them."""

import asyncio
import ctypes
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from hmax.errors import BusyError
from hmax.threads import counted_as_working

Output = TypeVar("Output")

_HUGE_PIXELS = 16_000_000


class Workers:
    """Its counts cover running and waiting jobs, and belong to the event loop's thread."""

    def __init__(self, threads: int, max_requests: int, max_pixels: float) -> None:
        self.threads = threads
        self.max_requests = max_requests
        self.max_pixels = max_pixels
        self.requests: Counter[str] = Counter()  # by model
        self.pixels: Counter[str] = Counter()
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="hmax-request")

    def check_room(self, pixels: int = 0) -> None:
        """Raise `BusyError` if a job of this size does not fit. An empty queue takes any."""
        requests = self.requests.total()
        if requests >= self.max_requests:
            raise BusyError(f"The server is busy: its queue is full with {requests} requests.")
        if requests and self.pixels.total() + pixels > self.max_pixels:
            raise BusyError(
                f"The server is busy: its queue of {self.max_pixels / 1e6:g} megapixels is full."
            )

    async def run(
        self, job: Callable[[], Output], model: str, pixels: int, receive: Receive
    ) -> Output:
        """The job's output. If the client leaves before it starts, `ClientDisconnect`."""
        self.check_room(pixels)
        must_wait = self.requests.total() >= self.threads
        self.requests[model] += 1
        self.pixels[model] += pixels
        future = self._pool.submit(_work, job, pixels)
        watcher = asyncio.create_task(_cancel_on_leaving(future, receive)) if must_wait else None
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            if watcher and watcher.done():
                raise ClientDisconnect from None
            raise
        finally:
            self.requests[model] -= 1
            self.pixels[model] -= pixels
            if watcher:
                watcher.cancel()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _work(job: Callable[[], Output], pixels: int) -> Output:
    try:
        with counted_as_working():
            return job()
    finally:
        if pixels > _HUGE_PIXELS and sys.platform == "linux":
            # glibc would keep the freed gigabyte for this thread's next image.
            with suppress(AttributeError):
                ctypes.CDLL(None).malloc_trim(0)


async def _cancel_on_leaving(future: Future[Any], receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    future.cancel()
