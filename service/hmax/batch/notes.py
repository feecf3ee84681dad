"""The hidden file beside a journal: what a later run needs, and the lines do not say.

Its first line has the options and the folder that relative paths start from. Each further line
has an `image` of the journal and its fingerprint.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from hmax.batch.fingerprints import Fingerprint
from hmax.errors import OptionError, writing
from hmax.files import relative_path, write_atomically


class Notes:
    def __init__(self, journal: Path, options: dict[str, Any], is_resumed: bool) -> None:
        """Go on with a journal's notes, or start anew if it has none or `is_resumed` is false."""
        self._path = notes_path(journal)
        self.fingerprints: dict[str, Fingerprint] = {}
        home, here = os.path.realpath(journal.parent), os.path.realpath(Path.cwd())
        head = {"options": json.loads(json.dumps(options)), "folder": relative_path(here, home)}
        earlier = self._read() if is_resumed else None
        if earlier is None:
            write_atomically(self._path, json.dumps(head).encode())
        elif earlier["options"] != head["options"]:
            raise OptionError(
                f"{journal} has other options, {json.dumps(earlier['options'])}; "
                "remove it or name another file."
            )
        self._folder = os.path.realpath(Path(home, (earlier or head)["folder"]))
        self._is_here = self._folder == here
        self._locations: dict[str, str] = {}
        self._stream = self._path.open("ab", buffering=0)

    def location(self, image: str) -> str:
        """The real path of a line's `image`."""
        if image not in self._locations:
            self._locations[image] = os.path.realpath(Path(self._folder, image))
        return self._locations[image]

    def exists(self, image: str) -> bool:
        """Also true of a pipe, which has no real path."""
        return os.path.exists(Path(self._folder, image))  # noqa: PTH110 (any name)

    def spelling(self, path: str) -> str:
        """The `image` for a path of this run: as typed, if that means the same in the journal."""
        return path if self._is_here else str(Path(path).absolute())

    def add(self, image: str, fingerprint: Fingerprint | None) -> None:
        if fingerprint and self.fingerprints.get(image) != fingerprint:
            self.fingerprints[image] = fingerprint
            with writing(self._path):  # the break comes first, in case the last line was cut off
                self._stream.write(b"\n" + json.dumps([image, *fingerprint]).encode())

    def close(self) -> None:
        self._stream.close()

    def _read(self) -> dict[str, Any] | None:
        """The first line, or None if that is missing or damaged."""
        try:
            with self._path.open("rb") as lines:
                head = json.loads(next(lines, b""))
                for line in lines:
                    with suppress(ValueError, TypeError):
                        image, *fields = json.loads(line)
                        self.fingerprints[image] = Fingerprint(*fields)
            return {"options": head["options"], "folder": str(head["folder"])}
        except (FileNotFoundError, ValueError, KeyError, TypeError, RecursionError):
            self.fingerprints.clear()
            return None


def notes_path(journal: Path) -> Path:
    return journal.with_name(f".{journal.name}.resume")
