"""Every error leaves as JSON with one sentence in `detail`."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from hmax.errors import (
    HmaxError,
    ImageError,
    ModelFileError,
    ModelNotFoundError,
    OptionError,
    TooLargeError,
    explain,
)

_STATUSES: dict[type[Exception], int] = {
    HmaxError: 400,
    ImageError: 400,
    ModelNotFoundError: 404,
    ModelFileError: 404,
    TooLargeError: 413,
    OptionError: 422,
}
_MEANINGS = {
    400: "The upload is not a readable image.",
    404: "No usable model has this name.",
    413: "The body or the image is too large.",
    422: "An option is unknown or has a bad value.",
    503: "Not ready yet; see Retry-After.",
}


class Problem(BaseModel):
    detail: str = Field(description="A sentence that names the cause.")


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI description of a route's errors."""
    return {status: {"model": Problem, "description": _MEANINGS[status]} for status in statuses}


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(HmaxError)
    async def refuse(_: Request, error: HmaxError) -> JSONResponse:
        status = next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
        return JSONResponse({"detail": str(error)}, status)

    @app.exception_handler(RequestValidationError)
    async def refuse_options(_: Request, error: RequestValidationError) -> JSONResponse:
        return JSONResponse({"detail": explain(error.errors())}, 422)

    @app.exception_handler(Exception)
    async def fail(_: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": "The server failed; its log has the cause."}, 500)
