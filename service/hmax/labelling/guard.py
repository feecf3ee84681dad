"""Keeps other sites out. They could otherwise read the photos, or change the boxes."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hmax.server.hosts import host_name, is_loopback
from hmax.server.ui import POLICY

_MOST_BYTES = 2_000_000
_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = _refusal(scope) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send_with_headers)


def _refusal(scope: Scope) -> JSONResponse | None:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    is_own = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    is_link = scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
    is_same_origin = headers.get("origin", f"http://{host}") == f"http://{host}"
    if not (is_loopback(host_name(host)) and is_same_origin and (is_own or is_link)):
        return JSONResponse({"detail": "hmax label answers only its own page."}, 403)
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _MOST_BYTES:
        return JSONResponse({"detail": "A change states its length, of at most 2 MB."}, 413)
    return None
