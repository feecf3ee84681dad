"""The HTTP service."""

from hmax.server.app import create_app

__all__ = ["create_app"]
