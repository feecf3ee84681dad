"""uvicorn's HTTP protocol, with three gaps closed.

It sets no limit on the size of a request's headers, and none on the wait for them. It also loses
the body of a request that offers an upgrade, as Java's client does by default.
"""

from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MAX_HEADER_BYTES = 2**16


class Connection(HttpToolsProtocol):
    """`stall_seconds` is how long a client may be silent while it owes us bytes."""

    def __init__(self, stall_seconds: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._stall_seconds = stall_seconds
        self._header_bytes: int | None = None  # so far, while headers are arriving

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._close_if_silent()

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserError:
            self.send_400_response("The request is not valid HTTP.")
        except httptools.HttpParserUpgrade as offer:
            self._decline_upgrade(data[offer.args[0] :])
        else:
            if self._header_bytes is not None:
                self._header_bytes += len(data)
            if (self._header_bytes or 0) > _MAX_HEADER_BYTES:
                self.send_400_response("The request's headers are too long.")
            elif self.cycle is None or self.cycle.response_complete:
                self._close_if_silent()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._header_bytes = 0

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def _decline_upgrade(self, rest: bytes) -> None:
        """Parse the request again as if it had made no offer."""
        kept = [b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade"]
        if len(kept) == len(self.headers):  # CONNECT
            self.send_400_response("This server is not a proxy.")
            return
        first_line = b"%s %s HTTP/1.1\r\n" % (self.parser.get_method(), self.url)
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"".join([first_line, *kept, b"\r\n", rest]))

    def _close_if_silent(self) -> None:
        self.timeout_keep_alive_task = self.loop.call_later(
            self._stall_seconds, self.timeout_keep_alive_handler
        )
