"""Each request's id and timings, and the log line and metrics made from them."""

import logging
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

logger = logging.getLogger("hmax.requests")

_PLAIN_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)


@dataclass
class Trace:
    """What is known of one request."""

    id: str
    route: str = "other"
    model: str = ""
    status: int = 500
    seconds: dict[str, float] = field(default_factory=dict)  # by stage


def trace_of(request: HTTPConnection) -> Trace:
    trace: Trace = request.scope["hmax.trace"]
    return trace


class Tracing:
    """Middleware that starts a trace, and reports it at the end."""

    def __init__(self, app: ASGIApp, observe: Callable[[Trace], None]) -> None:
        self.app = app
        self.observe = observe

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        start = perf_counter()
        given = Headers(scope=scope).get("x-request-id", "")
        trace = scope["hmax.trace"] = Trace(given if _PLAIN_ID.fullmatch(given) else _new_id())

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                trace.status = message["status"]
                trace.seconds["total"] = perf_counter() - start
                timing = ", ".join(f"{k};dur={1000 * v:.2f}" for k, v in trace.seconds.items())
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", trace.id.encode()),
                    (b"server-timing", timing.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        try:
            await self.app(scope, receive, send_with_headers)
        finally:  # after the answer has left, so that the client does not wait for this
            trace.seconds.setdefault("total", perf_counter() - start)
            trace.route = getattr(scope.get("route"), "path", trace.route)
            self.observe(trace)
            _log(scope, trace)


def _new_id() -> str:
    return os.urandom(8).hex()


def _log(scope: Scope, trace: Trace) -> None:
    """The query string is left out, since a user may have put the key there."""
    logger.info(
        "id=%s client=%s method=%s path=%a status=%d model=%s ms=%.1f",
        trace.id,
        scope["client"][0] if scope.get("client") else "-",
        scope["method"],
        scope["path"][:200],
        trace.status,
        trace.model or "-",
        1000 * trace.seconds["total"],
    )
