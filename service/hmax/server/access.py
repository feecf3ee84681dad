"""The API key."""

import hashlib
import hmac
from typing import Annotated, Any

from fastapi import Request, Security
from fastapi.security import APIKeyHeader, HTTPBearer
from pydantic import SecretStr

from hmax.errors import AccessError

_BEARER = HTTPBearer(auto_error=False, scheme_name="bearer")
_HEADER = APIKeyHeader(name="X-API-Key", auto_error=False, scheme_name="header")


class Access:
    """With no key set, it lets everyone in."""

    def __init__(self, key: SecretStr | None) -> None:
        self._digest = _digest(key.get_secret_value().encode()) if key else None

    def check(self, request: Request, form_key: str | None = None) -> None:
        """Raise `AccessError` unless a header has the key, or the form of a route that takes it."""
        if self._digest is None:
            return
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        in_headers = (request.headers.get("x-api-key", ""), token * (scheme.lower() == "bearer"))
        offered = [key.encode("latin-1") for key in in_headers] + [(form_key or "").encode()]
        # Digests are compared, so that the time does not show the key's length either.
        if any(hmac.compare_digest(_digest(key.strip()), self._digest) for key in offered):
            return
        if any(offered):
            raise AccessError("The API key is wrong.")
        where = "Authorization: Bearer KEY" if form_key is None else "the form field api_key"
        raise AccessError(f"This server needs its API key: send it as {where}.")

    @property
    def dependencies(self) -> list[Any]:
        """For a route that needs the key in a header. They also tell OpenAPI so."""

        async def require_key(
            request: Request,
            _bearer: Annotated[object, Security(_BEARER)],
            _header: Annotated[object, Security(_HEADER)],
        ) -> None:
            self.check(request)

        return [Security(require_key)] if self._digest else []


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()
