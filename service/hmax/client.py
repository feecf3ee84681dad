"""Call an hmax server as if it were a local model. Importing this loads neither numpy nor numba.

>>> with Client("http://127.0.0.1:8000", model="street") as remote:
...     result = remote.detect("photo.jpg")
"""

from __future__ import annotations

import asyncio
import io
import os
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import httpx2
from pydantic import BaseModel, ValidationError

from hmax.errors import HTTP_STATUSES, ImageError, ServerError
from hmax.models.card import ModelInfo, ModelList
from hmax.results import Options, Result
from hmax.settings import HOST, PORT

if TYPE_CHECKING:
    from hmax.images import ImageSource

__all__ = ["AsyncClient", "Client"]

Answer = TypeVar("Answer", bound=BaseModel)
Http = TypeVar("Http", httpx2.Client, httpx2.AsyncClient)

_ERRORS = {status: kind for kind, status in HTTP_STATUSES.items()}
_LONGEST_WAIT_SECONDS = 30
_MOST_UNCOMPRESSED_BYTES = 7_000_000  # a full HD frame


class _Base(Generic[Http]):
    """All that does not depend on how one waits."""

    _http_class: type[Http]

    def __init__(
        self,
        url: str = f"http://{HOST}:{PORT}",
        *,
        model: str | None = None,
        api_key: str | None = None,
        timeout: float = 60,
        retries: int = 5,
    ) -> None:
        """Nothing is sent until the first call.

        Args:
            url: Where the server is.
            model: The model to search with. By default, the server's default.
            api_key: The server's HMAX_API_KEY, if it has one.
            timeout: Seconds to wait for each answer.
            retries: How often to try again after a 503, before raising `BusyError`.
        """
        self.model = model
        self.retries = retries
        headers = {b"Authorization": f"Bearer {api_key.strip()}".encode()} if api_key else {}
        self._http: Http = self._http_class(base_url=url, headers=headers, timeout=timeout)

    def _detection(self, image: ImageSource, **options: Any) -> httpx2.Request:
        query = Options.checked(**options).model_dump(exclude_none=True)
        if "region" in query:
            query["region"] = ",".join(map(str, query["region"]))
        if self.model:
            query["model"] = self.model
        return self._http.build_request("POST", "/v1/detect", params=query, content=_encode(image))

    def _listing(self) -> httpx2.Request:
        return self._http.build_request("GET", "/v1/models")

    def _seconds_to_wait(self, response: httpx2.Response, attempt: int) -> float | None:
        """None if this answer is final. Jitter keeps refused clients from returning together."""
        if response.status_code != 503 or attempt >= self.retries:
            return None
        asked = response.headers.get("retry-after", "")
        seconds = int(asked) if asked.isdecimal() else 1
        return min(seconds * random.uniform(1, 1.25 + attempt / 2), _LONGEST_WAIT_SECONDS)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx2.TransportError as error:
            server = self._http.base_url.copy_with(userinfo=b"")
            reason = str(error).rstrip(".") or type(error).__name__
            raise ServerError(f"No answer from {server}: {reason}.") from error


class Client(_Base[httpx2.Client]):
    """A connection to a server. It is safe to share between threads."""

    _http_class = httpx2.Client

    def detect(
        self,
        image: ImageSource,
        *,
        min_confidence: float | None = None,
        max_detections: int | None = None,
        labels: str | Sequence[str] | None = None,
        region: str | Sequence[float] | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
    ) -> Result:
        """`hmax.Model.detect`, on the server."""
        request = self._detection(
            image,
            min_confidence=min_confidence,
            max_detections=max_detections,
            labels=labels,
            region=region,
            min_size=min_size,
            max_size=max_size,
        )
        return _read(self._send(request), Result)

    def models(self) -> list[ModelInfo]:
        """The card of each model that the server has."""
        return _read(self._send(self._listing()), ModelList).models

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, request: httpx2.Request) -> httpx2.Response:
        attempt = 0
        while True:
            with self._reaching():
                response = self._http.send(request)
            if (seconds := self._seconds_to_wait(response, attempt)) is None:
                return response
            time.sleep(seconds)
            attempt += 1


class AsyncClient(_Base[httpx2.AsyncClient]):
    """`Client` for asyncio."""

    _http_class = httpx2.AsyncClient

    async def detect(
        self,
        image: ImageSource,
        *,
        min_confidence: float | None = None,
        max_detections: int | None = None,
        labels: str | Sequence[str] | None = None,
        region: str | Sequence[float] | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
    ) -> Result:
        """`hmax.Model.detect`, on the server."""
        request = await asyncio.to_thread(  # it may read a file or encode pixels
            self._detection,
            image,
            min_confidence=min_confidence,
            max_detections=max_detections,
            labels=labels,
            region=region,
            min_size=min_size,
            max_size=max_size,
        )
        return _read(await self._send(request), Result)

    async def models(self) -> list[ModelInfo]:
        """The card of each model that the server has."""
        return _read(await self._send(self._listing()), ModelList).models

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        attempt = 0
        while True:
            with self._reaching():
                response = await self._http.send(request)
            if (seconds := self._seconds_to_wait(response, attempt)) is None:
                return response
            await asyncio.sleep(seconds)
            attempt += 1


def _encode(image: ImageSource) -> bytes:
    """A file as it is; pixels as a local model would see them, with no loss."""
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    if isinstance(image, str | os.PathLike):
        try:
            return Path(image).read_bytes()
        except OSError as error:
            raise ImageError(f"{os.fspath(image)} cannot be opened: {error.strerror}.") from None

    from PIL import Image

    from hmax.images import read_pixels

    is_grey = getattr(image, "ndim", 0) == 2 or getattr(image, "mode", "") == "L"
    pixels, stream = read_pixels(image, colour=not is_grey), io.BytesIO()
    file_format = "PPM" if pixels.size <= _MOST_UNCOMPRESSED_BYTES else "PNG"
    Image.fromarray(pixels).save(stream, file_format, compress_level=1)
    return stream.getvalue()


def _read(response: httpx2.Response, kind: type[Answer]) -> Answer:
    """The answer, or the error that a local model would raise."""
    if response.is_success:
        try:
            return kind.model_validate_json(response.content)
        except ValidationError:
            raise ServerError("The answer is not from an hmax server.") from None
    try:
        detail = str(response.json()["detail"])
    except (ValueError, KeyError, TypeError):  # a proxy's page
        detail = f"The server answered {response.status_code} {response.reason_phrase}."
    raise _ERRORS.get(response.status_code, ServerError)(detail)
