"""A file of lines that an interrupted batch goes on from."""

import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from hmax.batch.items import Item, Line
from hmax.batch.searching import Search
from hmax.errors import OptionError, writing

_LINE_START = b'{"image": '


class Journal:
    """Knows where each earlier line is, and appends new ones."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._offsets: defaultdict[tuple[str, Any], list[int]] = defaultdict(list)
        self.earlier_lines = 0

    def recall(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items, with the line of each one that an earlier run finished."""
        for item in items:
            if offsets := self._offsets.get(_key(item.place)):
                self._stream.seek(offsets.pop(0))
                yield replace(item, line=json.loads(self._stream.readline()), is_resumed=True)
            else:
                yield item

    def append(self, line: Line) -> None:
        with writing(self._stream.name):
            self._stream.write(json.dumps(line).encode() + b"\n")
            self._stream.flush()

    def index(self, version: str) -> int:
        """Note the whole lines, and return where they end. Refuse a file that is not ours."""
        name, end = self._stream.name, 0
        self._stream.seek(0)
        for text in self._stream:
            if not text.endswith(b"\n") and _LINE_START.startswith(text[: len(_LINE_START)]):
                break  # the run was stopped in the middle of this line
            try:
                line = json.loads(text)
                key = _key(line)
                is_same_model = "error" in line or line["model_version"] == version
            except (ValueError, KeyError, TypeError):
                raise OptionError(
                    f"{name} exists, and its line {self.earlier_lines + 1} is not from hmax "
                    "detect; remove it or name another file."
                ) from None
            if not is_same_model:
                raise OptionError(f"{name} is from another model; remove it or name another file.")
            self._offsets[key].append(end)
            self.earlier_lines += 1
            end += len(text)
        return end


@contextmanager
def open_journal(path: Path, search: Search, every: int) -> Iterator[Journal]:
    """Open or start a journal. A hidden file beside it holds the options, which lines do not."""
    notes = _notes_of(path)
    options = json.dumps(search.options.model_dump() | {"clip": search.clip, "every": every})
    with writing(path):
        if path.exists() and not path.is_file():
            raise OptionError(f"{path} is not a regular file, so a run cannot go on from it.")
        path.parent.mkdir(parents=True, exist_ok=True)
        stream = path.open("a+b")
    try:
        journal = Journal(stream)
        with writing(path):
            _lock(stream)
            end = journal.index(search.model.version)
            if end and notes.exists() and (earlier := notes.read_text()) != options:
                raise OptionError(
                    f"{path} has other options, {earlier}; remove it or name another file."
                )
            if not (end and notes.exists()):
                notes.write_text(options)
            stream.truncate(end)
        yield journal
    finally:
        with suppress(OSError):  # on a full disk, `append` has already said so
            stream.close()


def discard_journal(path: Path) -> None:
    path.unlink()
    _notes_of(path).unlink()


def _notes_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.options")


def _key(line: Line) -> tuple[str, Any]:
    return os.path.abspath(line["image"]), line.get("frame")  # noqa: PTH100 (no look at the disk)


def _lock(stream: BinaryIO) -> None:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OptionError(f"Another run is writing {stream.name}.") from None
