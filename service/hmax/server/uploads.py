"""Get the image out of a request: in memory, within the limits, and in time."""

import asyncio
import io
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from fastapi import HTTPException, Request
from python_multipart import FormParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, parse_options_header

from hmax.errors import BusyError, ImageError, TooLargeError

_BODIES_HELD = 4  # all bodies together may be this many times the largest one
_SLOWEST_BYTES_A_SECOND = 1000
_MAX_FORM_PARTS = 100
_MAX_FIELD_BYTES = 10_000


class Receiver:
    """Reads bodies, and bounds the memory that all of them take."""

    def __init__(self, max_bytes: int, timeout: float) -> None:
        self.max_bytes = max_bytes
        self.timeout = timeout
        self.bytes_held = 0

    @asynccontextmanager
    async def body_of(self, request: Request) -> AsyncIterator[bytes]:
        """The body, refused as soon as its stated or counted length is too much."""
        self._check_length(int(request.headers.get("content-length", 0)))
        body = io.BytesIO()
        try:
            await self._read(request, body)
            yield body.getvalue()
        finally:
            self.bytes_held -= body.tell()
            body.close()

    async def _read(self, request: Request, body: io.BytesIO) -> None:
        now = asyncio.get_running_loop().time
        start = now()
        try:
            async with asyncio.timeout(self.timeout) as deadline:
                async for chunk in request.stream():
                    self._check_length(body.tell() + len(chunk))
                    if self.bytes_held + len(chunk) > _BODIES_HELD * self.max_bytes:
                        raise BusyError("The server is busy: its memory for uploads is full.")
                    self.bytes_held += body.write(chunk)
                    earned = start + body.tell() / _SLOWEST_BYTES_A_SECOND
                    deadline.reschedule(min(now(), earned) + self.timeout)
        except TimeoutError:
            detail = f"The upload stalled for {self.timeout:g} seconds."
            raise HTTPException(408, detail, {"Connection": "close"}) from None

    def _check_length(self, length: int) -> None:
        if length > self.max_bytes:
            limit = f"{self.max_bytes / 2**20:g} MB"
            raise TooLargeError(f"The upload is over the limit of {limit}.")


@dataclass(frozen=True)
class Upload:
    """The parts named `image`, or else the whole body; and a form's other fields."""

    images: list[bytes]
    fields: list[tuple[str, str]]

    @property
    def image(self) -> bytes:
        if len(self.images) != 1:
            count = len(self.images)
            raise ImageError(f"The form needs one whole field named image, and has {count}.")
        return self.images[0]


def unpack(body: bytes, content_type: str) -> Upload:
    """A body that is not really a multipart form is the image, whatever its type says."""
    media_type, parameters = parse_options_header(content_type)
    boundary = parameters.get(b"boundary")
    if media_type.lower() != b"multipart/form-data" or not boundary or b"--" + boundary not in body:
        return Upload([body], [])
    parts = _form_parts(body, boundary)
    return Upload(
        [content for name, content in parts if name == "image"],
        [
            (name, content[:_MAX_FIELD_BYTES].decode(errors="replace"))
            for name, content in parts
            if name != "image"
        ],
    )


def _form_parts(body: bytes, boundary: bytes) -> list[tuple[str, bytes]]:
    """Starlette's parser would spool files to disk, and decode a part with no file name as text."""
    parts: list[tuple[str, bytes]] = []

    def add(name: bytes | None, content: bytes) -> None:
        if len(parts) == _MAX_FORM_PARTS:
            raise TooLargeError(f"The form is over the limit of {_MAX_FORM_PARTS} fields.")
        parts.append(((name or b"").decode(errors="replace"), content))

    def add_field(field: Field) -> None:
        add(field.field_name, field.value or b"")

    def add_file(file: File) -> None:
        file.file_object.seek(0)
        add(file.field_name, file.file_object.read())

    try:
        parser = FormParser(
            "multipart/form-data",
            add_field,
            add_file,
            boundary=boundary,
            config={"MAX_MEMORY_FILE_SIZE": len(body)},
        )
        parser.write(body)
        parser.finalize()
    except FormParserError as error:
        raise ImageError(f"The multipart form is damaged ({error}).") from None
    return parts
