"""A file of lines that an interrupted batch goes on from."""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from hmax.batch.fingerprints import fingerprint_of
from hmax.batch.items import Item, Line
from hmax.batch.notes import Notes, notes_path
from hmax.batch.searching import Search
from hmax.errors import OptionError, writing
from hmax.files import locked, replacing
from hmax.threads import parallel_map

_LINE_START = b'{"image": '


class _Entry(NamedTuple):
    """One line of the file."""

    image: str
    frame: Any
    offset: int


class Journal:
    """Knows where each earlier line is, and appends new ones. `open_journal` makes one."""

    def __init__(self, path: Path, search: Search, every: int, cleanup: ExitStack) -> None:
        self._path, self._version, self._cleanup = path, search.model.version, cleanup
        self._open()
        self._lock(path)
        self._entries = self._index()
        options = search.options.model_dump() | {"clip": search.clip, "every": every}
        self._notes = cleanup.enter_context(closing(Notes(path, options, bool(self._entries))))
        self._order: dict[str, int] = {}  # of the files, as it was before any lost its lines

    @property
    def earlier_lines(self) -> int:
        return len(self._entries)

    def review(self, paths: Sequence[str]) -> None:
        """Drop the lines of those `paths` that have changed, and follow those that have moved."""
        if not self._entries:
            return
        locations = {entry.image: self._notes.location(entry.image) for entry in self._entries}
        current = {os.path.realpath(path): path for path in paths}
        # A folder has a line if it could not be read, or was empty.
        folders = {str(up) for down in {Path(at).parent for at in current} for up in _upwards(down)}
        asked = [image for image, at in locations.items() if at in current or at in folders]
        changed = parallel_map(self._has_changed, asked)
        stale = {image for image, has_changed in zip(asked, changed, strict=True) if has_changed}
        known = set(locations.values())
        moved = self._moves(
            [image for image, at in locations.items() if at not in current],
            [path for at, path in current.items() if at not in known],
        )
        if stale:
            self._order = {at: rank for rank, at in enumerate(dict.fromkeys(locations.values()))}
        if stale or moved:
            self._rewrite([entry for entry in self._entries if entry.image not in stale], moved)

    def recall(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items, with the line of each one that an earlier run finished."""
        offsets = defaultdict(list)
        for image, frame, offset in self._entries:
            offsets[self._notes.location(image), frame].append(offset)
        for item in items:
            if offsets and (
                earlier := offsets.get((os.path.realpath(item.path), item.place.get("frame")))
            ):
                self._stream.seek(earlier.pop(0))
                line = json.loads(self._stream.readline()) | item.place
                yield replace(item, line=line, is_resumed=True)
            else:  # before the search, so that a change during it shows next time
                image = self._notes.spelling(item.path)
                known = self._notes.fingerprints.get(image)
                self._notes.add(image, fingerprint_of(item.path, known))
                yield item

    def append(self, line: Line, is_file: bool = True) -> None:
        image = self._notes.spelling(line["image"]) if is_file else line["image"]
        with writing(self._path):
            self._stream.write(_encode(line | {"image": image}))
            self._stream.flush()

    def restore_order(self) -> None:
        """Put the lines of the files that were searched again where their old ones stood."""
        if self._order:
            last = len(self._order)
            entries = self._index()
            entries.sort(key=lambda entry: self._order.get(self._notes.location(entry.image), last))
            self._rewrite(entries, {})

    def _has_changed(self, image: str) -> bool:
        """A file that is now missing or unreadable keeps its result."""
        if not (earlier := self._notes.fingerprints.get(image)):
            return self._notes.exists(image)
        now = fingerprint_of(self._notes.location(image), earlier) or earlier
        if now.digest == earlier.digest:
            self._notes.add(image, now)
        return now.digest != earlier.digest

    def _moves(self, images: Iterable[str], new_paths: Sequence[str]) -> dict[str, str]:
        """The new `image` of each file that is gone, if a new path has its name and content."""
        gone = defaultdict(list)
        for image in images if new_paths else ():
            earlier = self._notes.fingerprints.get(image)
            if earlier and not self._notes.exists(image):
                gone[Path(image).name, earlier.digest].append(image)
        names = {name for name, _ in gone}
        namesakes = [path for path in new_paths if Path(path).name in names]
        moved = {}
        for path, now in zip(namesakes, parallel_map(fingerprint_of, namesakes), strict=True):
            if now and (twins := gone.get((Path(path).name, now.digest))):
                moved[twins.pop(0)] = self._notes.spelling(path)
                self._notes.add(self._notes.spelling(path), now)
        return moved

    def _rewrite(self, entries: Iterable[_Entry], moved: Mapping[str, str]) -> None:
        with replacing(Path(os.path.realpath(self._path))) as draft, draft.open("wb") as lines:
            for image, _, offset in entries:
                self._stream.seek(offset)
                line = json.loads(self._stream.readline())
                lines.write(_encode(line | {"image": moved.get(image, image)}))
            shutil.copymode(self._path, draft)
            self._lock(draft)
            self._stream.close()
        self._open()
        self._entries = self._index()

    def _index(self) -> list[_Entry]:
        """The whole lines; what follows them is cut off. Refuses a file that is not ours."""
        entries: list[_Entry] = []
        end = self._stream.seek(0)
        for text in self._stream:
            if not text.endswith(b"\n") and _LINE_START.startswith(text[: len(_LINE_START)]):
                self._stream.truncate(end)  # the run was stopped in the middle of this line
                break
            try:
                line = json.loads(text)
                entry = _Entry(os.fspath(line["image"]), line.get("frame"), end)
                hash(entry)  # a frame that is a list cannot be ours
                is_same_model = "error" in line or line["model_version"] == self._version
            except (ValueError, KeyError, TypeError, RecursionError):
                raise OptionError(
                    f"{self._path} exists, and its line {len(entries) + 1} is not from hmax "
                    "detect; remove it or name another file."
                ) from None
            if not is_same_model:
                raise OptionError(
                    f"{self._path} is from another model; remove it or name another file."
                )
            entries.append(entry)
            end += len(text)
        return entries

    def _open(self) -> None:
        self._stream = self._path.open("a+b")
        self._cleanup.callback(_close, self._stream)

    def _lock(self, path: Path) -> None:
        self._cleanup.enter_context(locked(path, f"Another run is writing {self._path}."))


@contextmanager
def open_journal(path: Path, search: Search, every: int, paths: Sequence[str]) -> Iterator[Journal]:
    """Open or start the journal of a run over `paths`."""
    with ExitStack() as cleanup:
        with writing(path):
            if path.exists() and not path.is_file():
                raise OptionError(f"{path} is not a regular file, so a run cannot go on from it.")
            path.parent.mkdir(parents=True, exist_ok=True)
            journal = Journal(path, search, every, cleanup)
            journal.review(paths)
        yield journal
        journal.restore_order()


def discard_journal(path: Path) -> None:
    path.unlink()
    notes_path(path).unlink()


def _encode(line: Line) -> bytes:
    return json.dumps(line).encode() + b"\n"


def _upwards(folder: Path) -> tuple[Path, ...]:
    return folder, *folder.parents


def _close(stream: Any) -> None:
    with suppress(OSError):  # on a full disk, `append` has already said so
        stream.close()
