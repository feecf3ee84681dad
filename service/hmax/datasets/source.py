"""A file or folder that a user gave as a data set."""

import os
import re
from contextlib import suppress
from pathlib import Path

from hmax.errors import DatasetError
from hmax.images import Folder, list_folder

LABEL_FOLDERS = frozenset({"labels", "annotations", "ann"})
IMAGE_FOLDERS = frozenset({"images", "imgs", "img", "jpegimages", "photos"})


class Source:
    """Its paths are absolute, so that nothing depends on the working folder.

    Attributes:
        folder: The folder that was given, or that of the file.
        surveyed: The folders in which everything has to be used or reported.
    """

    def __init__(self, given: Path) -> None:
        self.given, self.path = given, Path(os.path.abspath(given))  # noqa: PTH100 (keeps links)
        if ".." in given.parts and os.path.realpath(given) != os.path.realpath(self.path):
            self.path = Path(os.path.realpath(given))  # `link/..` is not where the link lies
        try:
            self.path.stat()
        except FileNotFoundError:
            raise DatasetError(f"{given} does not exist.") from None
        except OSError as error:
            raise DatasetError(f"{given} cannot be opened: {error.strerror}.") from None
        self.is_file = not self.path.is_dir()
        self.folder = self.path.parent if self.is_file else self.path
        self.surveyed = set() if self.is_file else {self.path}
        self._contents: dict[Path, Folder] = {}

    @property
    def name(self) -> str:
        return self.path.resolve().name

    def contents(self, folder: Path) -> Folder:
        if folder not in self._contents:
            self._contents[folder] = list_folder(folder, each_once=False)  # a link may be a split
        return self._contents[folder]

    def files(self, *suffixes: str, marker: bytes = b"") -> list[Path]:
        """The file itself, or those at any depth, that have a suffix and the `marker` pattern."""
        files = [self.path] if self.is_file else self.contents(self.path).others
        suited = [file for file in files if file.suffix.lower() in suffixes]
        return [file for file in suited if contains(file, marker)] if marker else suited

    def image_root(self) -> Path:
        """Where to look for images by name: above `folder`, if that holds only labels."""
        if self.contents(self.folder).images:
            return self.folder
        above = self.folder.parent
        return above.parent if above.name.lower() in LABEL_FOLDERS else above

    def as_given(self, path: Path) -> Path:
        """Relative to the working folder, if the user's path was."""
        with suppress(ValueError):  # on another Windows drive
            if not self.given.is_absolute():
                return Path(os.path.relpath(path))
        return path


def contains(file: Path, pattern: bytes) -> bool:
    """Enough to tell formats apart without parsing. A file that cannot be read has nothing."""
    try:
        return re.search(pattern, file.read_bytes()) is not None
    except OSError:
        return False
