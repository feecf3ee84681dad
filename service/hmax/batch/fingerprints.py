"""Tell whether a file is still the one that was searched."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple


class Fingerprint(NamedTuple):
    size: int
    modified_ns: int
    changed_ns: int
    digest: str


def fingerprint_of(path: str, earlier: Fingerprint | None = None) -> Fingerprint | None:
    """None for a pipe, or what cannot be read. A file untouched since `earlier` is not read."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an over-long name)
        return None
    try:
        with Path(path).open("rb") as stream:
            status = os.fstat(stream.fileno())
            stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns
            if earlier and earlier[:3] == stamp:
                return earlier
            return Fingerprint(*stamp, hashlib.file_digest(stream, "sha256").hexdigest()[:32])
    except OSError:
        return None
