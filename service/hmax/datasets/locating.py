"""Find the image that an annotation means, though the path was written on another machine."""

import unicodedata
from collections import defaultdict
from functools import cached_property
from itertools import takewhile
from operator import eq
from os.path import isfile, normpath
from pathlib import Path, PurePath, PureWindowsPath

from hmax.datasets.listing import Listing
from hmax.datasets.splits import split_of
from hmax.images import find_images


class ImageLocator:
    """Looks for images in a folder or, if it holds only annotations, in its parent."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def locate(self, written: str, annotation_file: Path, listing: Listing) -> Path | None:
        """The image, or None after adding the reason to the listing's skipped files."""
        matches = self.matches(written, annotation_file)
        if len(matches) == 1:
            return matches[0]
        if matches:
            listing.skip(written, f"could be {matches[0]} or {matches[1]}")
        else:
            listing.skip(written, f"image not found (named in {annotation_file.name})")
        return None

    def matches(self, written: str, annotation_file: Path) -> list[Path]:
        """The images that fit the written path best: none, one, or several that tie.

        A path that exists as written wins. Otherwise case and suffix are free, but a file of
        the same name in another split or another of the data set's folders is not a match.
        """
        name = PureWindowsPath(written.strip())
        as_written = normpath(annotation_file.parent / name.as_posix())
        if isfile(as_written):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
            return [Path(as_written)]
        split = split_of(name.parent) or split_of(self._within_root(annotation_file))
        folder = _fold(name.parent.name)
        named = self._by_stem.get(_fold(name.stem)) or self._by_stem.get(_fold(name.name), [])
        ranks = {
            image: (
                _shared(_folded_parts(image.parent)[::-1], _folded_parts(name.parent)[::-1]),
                split_of(self._within_root(image.parent)) == split,
                _shared(image.parts, annotation_file.parts),
                _fold(image.name) == _fold(name.name),
                image.name == name.name,
            )
            for image in named
            if (folder not in self._folder_names or folder in _folded_parts(image.parent))
            and (split is None or self._may_serve(image, split))
        }
        best = max(ranks.values(), default=None)
        return [image for image, rank in ranks.items() if rank == best]

    @cached_property
    def images(self) -> list[Path]:
        return find_images(self._folder) or find_images(Path(normpath(self._folder / "..")))

    def _may_serve(self, image: Path, split: str) -> bool:
        own = split_of(self._within_root(image.parent))
        return own in (None, split) or split not in self._splits

    def _within_root(self, path: Path) -> PurePath:
        return PurePath(*path.parts[_shared(path.parts, self._folder.parts) :])

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        by_stem = defaultdict(list)
        for image in self.images:
            by_stem[_fold(image.stem)].append(image)
        return by_stem

    @cached_property
    def _folder_names(self) -> set[str]:
        return {_fold(image.parent.name) for image in self.images}

    @cached_property
    def _splits(self) -> set[str | None]:
        folders = {image.parent for image in self.images}
        return {split_of(self._within_root(folder)) for folder in folders}


def _fold(name: str) -> str:
    """A name as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def _folded_parts(path: PurePath) -> tuple[str, ...]:
    return tuple(map(_fold, path.parts))


def _shared(a: tuple[str, ...], b: tuple[str, ...]) -> int:
    return sum(takewhile(bool, map(eq, a, b)))
