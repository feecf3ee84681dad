"""Run the application under uvicorn."""

import asyncio
import ipaddress
import logging
import signal
import socket
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from hmax.errors import HmaxError
from hmax.models.store import ModelStore
from hmax.server.app import create_app
from hmax.server.settings import ServerSettings

logger = logging.getLogger(__name__)

_KEEP_ALIVE_SECONDS = 75  # longer than the 60 of most proxies, so that they close first
_MAX_HEADER_BYTES = 2**16


def make_server(settings: ServerSettings, store: ModelStore) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(settings, store),
        http=_protocol(settings.upload_timeout),
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
    )
    return uvicorn.Server(config)


def run(settings: ServerSettings, store: ModelStore) -> None:
    """Serve until SIGTERM or SIGINT, then finish the requests in flight."""
    server = make_server(settings, store)
    # uvicorn raises the signal again when it has finished; a clean stop should have status 0.
    signal.signal(signal.SIGTERM, server.handle_exit)
    with _listen(settings.host, settings.port) as listener:
        host, port = listener.getsockname()[:2]
        logger.info("Listening on http://%s:%d", f"[{host}]" if ":" in host else host, port)
        if not (settings.api_key or ipaddress.ip_address(host).is_loopback):
            logger.warning("Anyone who can reach this port can use it; set HMAX_API_KEY.")
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise HmaxError(f"Cannot listen on {host}:{port}: {reason}.") from error


def _protocol(stall_seconds: float) -> type[asyncio.Protocol]:
    class BoundedProtocol(HttpToolsProtocol):
        """uvicorn sets no limit on the size of a request's headers or on the wait for them."""

        header_bytes: int | None = None  # so far, while headers are arriving

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._close_if_silent()

        def on_message_begin(self) -> None:
            super().on_message_begin()
            self.header_bytes = 0

        def on_headers_complete(self) -> None:
            self.header_bytes = None
            super().on_headers_complete()

        def data_received(self, data: bytes) -> None:
            super().data_received(data)
            if self.header_bytes is not None:
                self.header_bytes += len(data)
                if self.header_bytes > _MAX_HEADER_BYTES and not self.transport.is_closing():
                    self.send_400_response("The request's headers are too long.")
            if self.cycle is None or self.cycle.response_complete:
                self._close_if_silent()

        def _close_if_silent(self) -> None:
            self.timeout_keep_alive_task = self.loop.call_later(
                stall_seconds, self.timeout_keep_alive_handler
            )

    return BoundedProtocol
