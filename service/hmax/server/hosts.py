"""Which host names the server answers to.

A web page can point its own name at 127.0.0.1 (DNS rebinding) and so reach a server that only
listens there. Its requests still carry that name.
"""

import ipaddress
import re
from functools import lru_cache

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from hmax.errors import ForeignHostError
from hmax.server.settings import ServerSettings

_EVERY_ADDRESS = ("", "0.0.0.0", "::")


@lru_cache(maxsize=64)
def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")


class HostCheck:
    """Middleware for a keyless server on loopback, and for any that has `allowed_hosts`."""

    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self.app = app
        self._allowed = set(map(host_name, (*settings.allowed_hosts, settings.host)))
        self._guards_all = bool(settings.allowed_hosts)
        self._guards_loopback = not settings.api_key and settings.host not in _EVERY_ADDRESS

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and self._guards(scope):
            for name in map(host_name, Headers(scope=scope).getlist("host")):
                if not (is_loopback(name) or self._allowed & {name, "*"}):
                    raise ForeignHostError(
                        f"This server does not answer to the host {name!r}; "
                        "name that in --allowed-hosts."
                    )
        await self.app(scope, receive, send)

    def _guards(self, scope: Scope) -> bool:
        address, _ = scope.get("server") or ("", None)
        return self._guards_all or (self._guards_loopback and is_loopback(address))


def host_name(host: str) -> str:
    """`Example.com.:8000` is example.com, and `[::1]:8000` is ::1."""
    match = re.fullmatch(r"\[(.*)\](?::\d*)?|([^:]*)(?::\d*)?", host)
    return (match[1] or match[2] or "" if match else host).lower().removesuffix(".")
