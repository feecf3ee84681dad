"""Run the application under uvicorn."""

import logging
import signal
import socket
from functools import partial

import uvicorn

from hmax.errors import HmaxError
from hmax.models.store import ModelStore
from hmax.server.app import create_app
from hmax.server.connections import Connection
from hmax.server.hosts import is_loopback
from hmax.server.settings import ServerSettings

logger = logging.getLogger(__name__)

_KEEP_ALIVE_SECONDS = 75  # longer than the 60 of most proxies, so that they close first


def make_server(settings: ServerSettings, store: ModelStore) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(settings, store),
        http=partial(Connection, settings.upload_timeout),  # type: ignore[arg-type]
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
    with listen(settings.host, settings.port) as listener:
        host, port = listener.getsockname()[:2]
        logger.info("Listening on http://%s:%d", f"[{host}]" if ":" in host else host, port)
        if not (settings.api_key or is_loopback(host)):
            logger.warning("Anyone who can reach this port can use it; set HMAX_API_KEY.")
        server.run([listener])


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise HmaxError(f"Cannot listen on {host}:{port}: {reason}.") from error
    # Connections inherit this. Without it, an answer's body waits 40 ms for an acknowledgement;
    # uvloop sets it by itself, but asyncio does not on a socket made this way.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
