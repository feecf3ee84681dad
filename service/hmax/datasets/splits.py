"""Which split of a data set to read."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import Literal

from hmax.datasets.listing import NO_SPLIT, Listing, Splits
from hmax.errors import DatasetError

Purpose = Literal["train", "evaluate"]

UNASSIGNED = "unassigned"

# The words that name a split, the most wanted first.
_WORDS: dict[Purpose, tuple[str, ...]] = {
    "train": ("train", "training", "trainval"),
    "evaluate": ("val", "valid", "validation", "test", "testing"),
}


def split_word(name: str) -> str | None:
    """The word that makes `name` a split's name: `val` for `instances_Val2017`."""
    known = _WORDS["train"] + _WORDS["evaluate"]
    return next((word for word in re.findall("[a-z]+", name.lower()) if word in known), None)


def split_of(path: PurePath) -> str | None:
    """The split that the innermost telling part of a path names."""
    return next(filter(None, map(split_word, reversed(path.parts))), None)


def one_split_a_file(files: Sequence[Path], root: Path, read: Callable[[Path], Listing]) -> Splits:
    """Splits named after their files or folders. A file that the user named is read as it is."""
    if list(files) == [root]:
        return {NO_SPLIT: partial(read, root)}
    splits: Splits = {}
    for file in files:
        within = file.relative_to(root).with_suffix("")
        names = [part for part in reversed(within.parts) if split_word(part)] or [within.name]
        splits[within.as_posix() if names[0] in splits else names[0]] = partial(read, file)
    if len(files) == 1 and not split_word(next(iter(splits))):
        return {NO_SPLIT: partial(read, files[0])}
    return splits


def group_by_folder(files: Iterable[Path], root: Path) -> dict[str, list[Path]]:
    """Files by the split that their folders name. Without such folders they are one group."""
    groups = defaultdict(list)
    for file in files:
        groups[split_of(file.relative_to(root).parent) or UNASSIGNED].append(file)
    return {NO_SPLIT: groups[UNASSIGNED]} if list(groups) == [UNASSIGNED] else dict(groups)


def choose_split(names: Collection[str], purpose: Purpose, asked: str | None, source: str) -> str:
    """The split that was asked for, or else the one that suits the purpose."""
    listed = ", ".join(names)
    if asked in names:
        return str(asked)
    words = [split_word(name) for name in names]
    if asked is None and words == [None]:
        return next(iter(names))
    wanted = _WORDS[purpose] if asked is None else (asked.lower(),)
    if asked is None and "trainval" in words and "train" not in words:
        wanted = tuple(word for word in wanted if word != "val")  # It is part of trainval.
    for word in wanted:
        matches = [name for name in names if split_word(name) == word]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise DatasetError(
                f"{source} has several {word} splits ({', '.join(matches)}): pick one with --split."
            )
    if asked is not None:
        raise DatasetError(f"{source} has no split named {asked!r}; it has {listed}.")
    kind = "training" if purpose == "train" else "validation or test"
    raise DatasetError(f"{source} has no {kind} split: pick one of {listed} with --split.")
