"""Every error leaves as JSON, with a sentence that names the cause."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hmax.errors import BusyError, HmaxError, http_status
from hmax.server.tracing import trace_of

logger = logging.getLogger(__name__)

CLIENT_LEFT = 499  # as nginx logs it; nobody receives this answer

_CAMERA_PATHS = ("/v1/vision/", "/v1/status/", "/v1/server/")
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
_BUSY_PAUSE_SECONDS = 0.25
_LINGER_SECONDS = 10

# Each status's meaning, and an example.
_MEANINGS = {
    400: ("The upload is not a readable image.", "The file is empty."),
    401: ("The server has a key, and it was not given.", "The API key is wrong."),
    404: ("No such model.", "There is no model 'cats'; the models are: street, uiuc-car."),
    408: ("The upload stalled.", "The upload stalled for 15 seconds."),
    413: ("The body or the image is too large.", "The upload is over the limit of 64 MB."),
    422: ("An option is unknown or has a bad value.", "min_size (80) is above max_size (40)."),
    503: ("Not now; see Retry-After.", "The server is busy: its queue is full with 256 requests."),
}
UPLOAD_STATUSES = tuple(_MEANINGS)


class Problem(BaseModel):
    detail: str = Field(description="A sentence that names the cause.")


class CameraProblem(BaseModel):
    """An error as DeepStack's clients expect it."""

    success: bool
    error: str
    duration: int


def _body(sentence: str, for_camera: bool) -> dict[str, Any]:
    if for_camera:
        return CameraProblem(success=False, error=sentence, duration=0).model_dump()
    return Problem(detail=sentence).model_dump()


def documented(*statuses: int, for_camera: bool = False) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI description of a route's errors."""
    return {
        status: {
            "model": CameraProblem if for_camera else Problem,
            "description": _MEANINGS[status][0],
            "content": {"application/json": {"example": _body(_MEANINGS[status][1], for_camera)}},
            "headers": {
                name: {"schema": {"type": "string"}, "example": value}
                for name, value in _HEADERS.get(status, {}).items()
            },
        }
        for status in statuses
    }


def _describe(request: Request, error: Exception) -> tuple[int, str]:
    match error:
        case HmaxError():
            return http_status(error), str(error)
        case HTTPException(status_code=404):
            return 404, "There is no such route; /docs lists them."
        case HTTPException(status_code=405):
            return 405, f"This route does not take {request.method}; /docs says what it takes."
        case HTTPException():
            return error.status_code, error.detail
        case ClientDisconnect():
            return CLIENT_LEFT, "The client has left."
        case MemoryError():
            return 413, "The image is too large for the server's memory."
    request_id = trace_of(request).id
    logger.error("id=%s failed", request_id, exc_info=error)
    return 500, f"The server failed; its log has the cause under the id {request_id}."


async def _answer(request: Request, error: Exception) -> JSONResponse:
    status, sentence = _describe(request, error)
    headers = _HEADERS.get(status, {}) | dict(getattr(error, "headers", None) or {})
    _forget_frames(error)
    if isinstance(error, BusyError):
        # Clients that retry at once would otherwise take the CPU from the work in the queue.
        await asyncio.sleep(_BUSY_PAUSE_SECONDS)
    path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
    return JSONResponse(_body(sentence, path.startswith(_CAMERA_PATHS)), status, headers)


def _forget_frames(error: BaseException | None) -> None:
    """Tracebacks hold bodies and pixels, in cycles that only a rare full collection would free."""
    while error:
        error.__traceback__ = None
        error = error.__context__


def add_error_handlers(app: FastAPI) -> None:
    """In place of FastAPI's own. `ErrorMiddleware` catches every other exception."""
    app.add_exception_handler(HTTPException, _answer)


class ErrorMiddleware:
    """Middleware that answers an exception, and lets a refused upload run out unread.

    Closing on a client that is still sending would reset the connection, and it would never see
    the answer.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        is_sending = scope["method"] == "POST"
        status = 0

        async def receive_noting_the_end() -> Message:
            nonlocal is_sending
            message = await receive()
            is_sending = message.get("more_body", False)
            return message

        async def send_and_linger(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            if is_sending and message["type"] == "http.response.body" and status != 408:
                await send({**message, "more_body": True})
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LINGER_SECONDS):
                        while is_sending:
                            await receive_noting_the_end()
                message = {**message, "body": b""}
            await send(message)

        try:
            await self.app(scope, receive_noting_the_end, send_and_linger)
        except Exception as error:
            if status:  # part of another answer has left
                raise
            response = await _answer(Request(scope), error)
            await response(scope, receive, send_and_linger)
