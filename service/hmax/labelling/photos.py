"""The photos under the inputs. They are the only files that the page can ask for."""

import hashlib
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from hmax.errors import DatasetError, ImageError, OptionError
from hmax.files import relative_path
from hmax.images import list_folder
from hmax.images.previews import SCREEN_SIDE, Preview, preview

_LARGEST_SIDE = 8192  # that browsers decode everywhere
SIDES = {"thumbnail": 192, "screen": SCREEN_SIDE, "full": _LARGEST_SIDE}


class Photo(NamedTuple):
    """
    Attributes:
        id: For addresses. It is the same in every run.
        name: Its path from the boxes' file.
    """

    id: str
    name: str
    path: str

    @property
    def stamp(self) -> int:
        """It changes when the file does."""
        try:
            return os.stat(self.path).st_mtime_ns  # noqa: PTH116
        except OSError:
            return 0


class Photos:
    """
    Attributes:
        passed_over: Files that are not offered, each with the reason.
        unreadable: The names of photos that proved so.
    """

    def __init__(self, folders: Sequence[Path], home: Path) -> None:
        """Names start from the folder `home`."""
        self.by_name: dict[str, Photo] = {}
        self.passed_over: list[tuple[str, str]] = []
        self.unreadable: set[str] = set()
        self._roots = [folder.resolve() for folder in folders]
        self._by_real_path: dict[str, Photo] = {}
        for folder in folders:
            self._add(folder, home)
        if not self.by_name:
            why = "".join(f" {file} {reason}." for file, reason in self.passed_over[:1])
            raise DatasetError(f"There are no photos in {', '.join(map(str, folders))}.{why}")
        self.by_id = {photo.id: photo for photo in self.by_name.values()}

    def at(self, path: Path) -> Photo | None:
        return self._by_real_path.get(os.path.realpath(path))

    def picture(self, photo: Photo, size: str = "screen") -> Preview:
        try:
            make = _recent_preview if size == "screen" else _preview
            picture = make(photo, photo.stamp, SIDES[size])
        except ImageError:
            self.unreadable.add(photo.name)
            raise
        self.unreadable.discard(photo.name)
        return picture

    def _add(self, folder: Path, home: Path) -> None:
        if not os.path.isdir(folder):  # noqa: PTH112 (any name)
            raise OptionError(f"{folder} is not a folder or a video.")
        listed = list_folder(folder)
        left_out = listed.passed_over | listed.unreadable
        self.passed_over += [(str(path), reason) for path, reason in left_out.items()]
        places: dict[str, tuple[str, str]] = {}  # a folder's way from home, and its real path
        for path in map(str, listed.images):
            parent, file = os.path.split(path)
            if parent not in places:
                way = relative_path(parent or ".", home)
                places[parent] = f"{way}/" * (way != "."), self._real(parent or ".")
            way, real_parent = places[parent]
            name = way + file
            is_plain = real_parent and not os.path.islink(path)  # noqa: PTH114
            real = os.path.join(real_parent, file) if is_plain else self._real(path)  # noqa: PTH118
            if not real:
                self.passed_over.append((path, "is a link that leads out of the inputs"))
            elif name != name.encode(errors="replace").decode().strip() or "\\" in name:
                self.passed_over.append((path, "has a name that COCO cannot hold; rename it"))
            elif real not in self._by_real_path:
                key = hashlib.sha256(name.encode()).hexdigest()[:16]
                self.by_name[name] = self._by_real_path[real] = Photo(key, name, real)

    def _real(self, path: str) -> str:
        """Empty if it lies outside the inputs."""
        real = Path(os.path.realpath(path))
        return str(real) * any(real.is_relative_to(root) for root in self._roots)


def _preview(photo: Photo, _stamp: int, side: int) -> Preview:
    try:
        if os.path.realpath(photo.path) != photo.path:
            raise ImageError(f"{photo.path} has become a link.")
        return preview(photo.path, side)
    except ImageError as error:
        raise ImageError(str(error).replace(photo.path, photo.name)) from None


_recent_preview = lru_cache(32)(_preview)
