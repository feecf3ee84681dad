"""Writing files so that a failure loses nothing, and naming one file from another's folder."""

import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hmax.errors import HmaxError, OptionError, writing


@contextmanager
def replacing(
    path: Path, error: type[HmaxError] = HmaxError, suffix: str = ".part"
) -> Iterator[Path]:
    """A hidden file to write, which takes the place of `path` if the block ends well."""
    draft = path.parent / f".{uuid.uuid4().hex}{suffix}"
    with writing(path, error):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("ab") as stream:
                os.fsync(stream.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, error: type[HmaxError] = HmaxError) -> None:
    """Leave either the whole new file at `path` or whatever was there before."""
    with replacing(path, error) as draft:
        draft.write_bytes(content)


@contextmanager
def locked(path: Path, refusal: str) -> Iterator[None]:
    """Keep other processes that ask for `path` out, until the block or this process ends."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    with path.open("ab") as held:
        try:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OptionError(refusal) from None
        yield


def relative_path(path: str | Path, folder: str | Path) -> str:
    """The way from `folder` to `path`, with forward slashes."""
    try:
        way = Path(os.path.relpath(path, folder))
        if ".." in way.parts:  # from a linked folder, that leads up from where it really is
            way = Path(os.path.relpath(path, os.path.realpath(folder)))
        return way.as_posix()
    except ValueError:  # they are on two Windows drives
        return Path(path).absolute().as_posix()
