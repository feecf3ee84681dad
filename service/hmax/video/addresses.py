"""How a live source is named: a camera's number, or a stream's URL, which may hold a password."""

import os
import re

SCHEMES = "rtsp", "rtsps", "http", "https"

_URL = re.compile(r"([a-z][a-z0-9+.-]+):/", re.IGNORECASE)
# Up to the last @, as people type passwords that hold any character.
_LOGIN = re.compile(r"(?<=:/)(/?).*@", re.DOTALL)
# Some cameras take it in the query, or as a field of the path.
_FIELDS = re.compile(r"(\?|(pass\w*|pwd|token|key|secret|auth\w*)=).*", re.IGNORECASE | re.DOTALL)
_MASK = r"\1***"


def is_live(argument: str) -> bool:
    """A file or folder of that name goes first."""
    is_number = re.fullmatch("[0-9]{1,9}", argument)
    return bool(is_number or scheme_of(argument)) and not os.path.lexists(argument)


def scheme_of(address: str) -> str | None:
    return found[1].lower() if (found := _URL.match(address)) else None


def public_name(address: str) -> str:
    """Without its login or query."""
    if not (login := _LOGIN.search(address)):
        return _FIELDS.sub(_MASK, address)
    if "=" in login[0] and _FIELDS.search(login[0]):  # the @ may be inside a field's password
        return f"{address[: login.start()]}{login[1]}***"
    return f"{address[: login.start()]}{login[1]}{_FIELDS.sub(_MASK, address[login.end() :])}"
