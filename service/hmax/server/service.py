"""The path that every image takes: receive, weigh, queue, decode, search.

The event loop only moves bytes and reads small headers. All else runs on other threads.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from time import perf_counter
from typing import Any, TypeVar

from fastapi import Request

from hmax.errors import TooLargeError
from hmax.images import Decoded, image_size
from hmax.models.base import Model
from hmax.models.store import ModelStore
from hmax.results import Options, Result
from hmax.server.model_cache import ModelCache
from hmax.server.settings import ServerSettings
from hmax.server.tracing import trace_of
from hmax.server.uploads import Receiver, Upload, unpack
from hmax.server.workers import Workers
from hmax.threads import thread_count

Picture = TypeVar("Picture")
Output = TypeVar("Output")

# Up to this size, even a body of junk is parsed in a few milliseconds.
_SMALL_BODY_BYTES = 2**17


class Service:
    """What the routes share."""

    def __init__(self, settings: ServerSettings, store: ModelStore) -> None:
        self.settings = settings
        self.models = ModelCache(store, settings.default_model)
        self.receiver = Receiver(settings.max_body_bytes, settings.upload_timeout)
        self.workers = Workers(
            thread_count(), settings.queue_requests, settings.queue_megapixels * 1e6
        )
        self._parsers = ThreadPoolExecutor(2, thread_name_prefix="hmax-parser")

    async def model(self, request: Request, name: str | None) -> Model:
        """The model called `name`; by default, the default."""
        model = self.models.held(name) or await asyncio.to_thread(self.models.get, name)
        trace_of(request).model = model.name
        return model

    @asynccontextmanager
    async def upload(self, request: Request) -> AsyncIterator[Upload]:
        """The request's image and fields, which count against the limits until the block ends."""
        self.workers.check_room()
        start = perf_counter()
        async with self.receiver.body_of(request) as body:
            upload = await self._parse(unpack, body, request.headers.get("content-type", ""))
            trace_of(request).seconds["upload"] = perf_counter() - start
            yield upload

    async def detect(
        self, request: Request, model: Model, image: bytes, options: Options
    ) -> Result:
        options = model.resolve(options)

        def search(decoded: Decoded, start: float) -> Result:
            return model.detect_decoded(decoded, options, start)

        decode = partial(model.decode, options=options)
        return await self.run(request, model, image, options, search, decode)

    async def run(
        self,
        request: Request,
        model: Model,
        image: bytes,
        options: Options,
        search: Callable[[Picture, float], Output],
        decode: Callable[[bytes], Picture],
    ) -> Output:
        """Queue `search`, a function of what `decode` gives and of the time when decoding began."""
        pixels = model.workload(*await self._parse(image_size, image), options)
        if pixels > self.settings.max_megapixels * 1e6:
            raise TooLargeError(
                f"So small a size would enlarge the image to {pixels / 1e6:,.0f} megapixels, over "
                f"the limit of {self.settings.max_megapixels:g}; ask for a larger size or a region."
            )
        seconds = trace_of(request).seconds
        queued = perf_counter()

        def job() -> Output:
            start = perf_counter()
            picture = decode(image)
            decoded = perf_counter()
            output = search(picture, start)
            end = perf_counter()
            seconds.update(queue=start - queued, decode=decoded - start, search=end - decoded)
            return output

        return await self.workers.run(job, model.name, math.ceil(pixels), request.receive)

    def close(self) -> None:
        self.workers.close()
        self._parsers.shutdown()

    async def _parse(self, parser: Callable[..., Output], content: bytes, *more: Any) -> Output:
        if len(content) <= _SMALL_BODY_BYTES:
            return parser(content, *more)
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._parsers, parser, content, *more)
