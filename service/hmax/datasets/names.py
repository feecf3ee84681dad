"""The ways in which tools and file systems spell one file's name."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePath, PureWindowsPath
from urllib.parse import parse_qs, unquote, urlsplit

from hmax.images import IMAGE_SUFFIXES

# Label Studio puts this before the name of an upload.
_UPLOAD_PREFIX = re.compile(r"(?:[0-9a-f]{8}(?:-|__))+")

Names = tuple[str, ...]


def spellings(written: str, are_uploads: bool) -> Iterator[tuple[PurePath, bool]]:
    """The path as it stands, then as a URL, then as it was called before it was uploaded."""
    text = written.strip().strip('"')
    yield (path := PureWindowsPath(text)), False
    with suppress(ValueError):
        url = urlsplit(text)
        query = parse_qs(url.query)
        path = PureWindowsPath((query.get("d") or query.get("filepath") or [unquote(url.path)])[0])
        yield path, False
    if are_uploads and (prefix := _UPLOAD_PREFIX.match(path.name)):
        yield PureWindowsPath(path.name[prefix.end() :]), True


def has_upload_prefix(written: str) -> bool:
    """Eight decimal digits alone could be a date."""
    prefix = _UPLOAD_PREFIX.match(PureWindowsPath(written).name)
    return prefix is not None and ("upload" in written or not prefix[0][:8].isdecimal())


def as_uploaded(stem: str) -> str:
    return re.sub(r"[^-\w.]", "", stem.replace(" ", "_"))


def stem_of(name: str) -> str:
    """Only an image's suffix goes: `a.1` is not `a`."""
    path = PurePath(name)
    return fold(path.stem if path.suffix.lower() in IMAGE_SUFFIXES else name)


def fold(name: str) -> str:
    """A name as Windows and macOS compare it, and as it was before it went into a URL."""
    return unicodedata.normalize("NFC", unquote(name)).casefold().replace("\\", "/")


def folded(names: Iterable[str]) -> Names:
    return tuple(fold(name) for name in names if name != "..")
