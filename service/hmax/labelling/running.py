"""Serve a session's page on loopback."""

import signal
import socket
import threading
import webbrowser

import uvicorn

from hmax.errors import HmaxError
from hmax.labelling.routes import create_app
from hmax.labelling.session import Session
from hmax.server.running import listen
from hmax.settings import HOST, LABEL_PORT

_SECONDS_TO_STOP = 5


def listener_on(port: int | None) -> socket.socket:
    """By default on the usual port, or on any if that is taken."""
    try:
        return listen(HOST, LABEL_PORT if port is None else port)
    except HmaxError:
        if port is not None:
            raise
        return listen(HOST, 0)


def address_of(listener: socket.socket) -> str:
    return f"http://{HOST}:{listener.getsockname()[1]}/"


def run(session: Session, listener: socket.socket, opens_browser: bool) -> None:
    """Until SIGTERM or SIGINT."""
    config = uvicorn.Config(
        create_app(session),
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_STOP,
    )
    server = uvicorn.Server(config)
    signal.signal(signal.SIGTERM, server.handle_exit)
    if opens_browser:
        threading.Thread(target=webbrowser.open, args=[address_of(listener)], daemon=True).start()
    server.run([listener])
