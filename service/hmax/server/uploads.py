"""Get the image out of a request, in memory and within the size limit."""

import io
from collections.abc import Container

from fastapi import Request
from python_multipart import FormParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, parse_options_header
from starlette.requests import ClientDisconnect

from hmax.errors import ImageError, OptionError, TooLargeError

_MAX_FORM_PARTS = 100
_BINARY = {"type": "string", "format": "binary"}
OPENAPI_BODY = {
    "required": True,
    "description": "The image file as the whole body, or as the multipart field `image`.",
    "content": {
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"image": _BINARY}, "required": ["image"]}
        },
        "application/octet-stream": {"schema": _BINARY},
    },
}


async def read_body(request: Request, max_bytes: int) -> bytes:
    """The body, refused as soon as its stated or counted length passes `max_bytes`."""

    def check(length: int) -> None:
        if length > max_bytes:
            raise TooLargeError(f"The request body is over the limit of {max_bytes / 2**20:g} MB.")

    check(int(request.headers.get("content-length", 0)))
    body = io.BytesIO()
    try:
        async for chunk in request.stream():
            check(body.tell() + len(chunk))
            body.write(chunk)
    except ClientDisconnect:
        raise ImageError("The upload was cut off.") from None
    return body.getvalue()


def extract_image(body: bytes, content_type: str, option_names: Container[str]) -> bytes:
    """The field `image` of a multipart form; of any other body, the whole."""
    media_type, parameters = parse_options_header(content_type)
    boundary = parameters.get(b"boundary")
    if media_type.lower() != b"multipart/form-data" or not boundary or b"--" + boundary not in body:
        return body
    parts = _form_parts(body, boundary)
    for name, _ in parts:
        if name in option_names:
            raise OptionError(f"{name} belongs in the query string, not in the form.")
    images = [content for name, content in parts if name == "image"]
    if len(images) != 1:
        raise ImageError(f"The form needs one whole field named image, and has {len(images)}.")
    return images[0]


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
