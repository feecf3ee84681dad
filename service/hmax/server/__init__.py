"""The HTTP service. `service.py` is the path that every image takes."""

from hmax.server.app import create_app
from hmax.server.settings import ServerSettings

__all__ = ["ServerSettings", "create_app"]
