"""Which split of a data set to read, and keeping training and validation apart."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from pathlib import Path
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
_SYNONYMS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_HELD_OUT_FROM = {"train": ("val", "test"), "trainval": ("test",)}


@lru_cache(maxsize=4096)
def split_word(name: str) -> str | None:
    """The word that makes `name` a split's name: `val` for `instances_Val2017`."""
    known = _WORDS["train"] + _WORDS["evaluate"]
    return next((word for word in re.findall("[a-z]+", name.lower()) if word in known), None)


def split_of(names: Sequence[str]) -> str | None:
    """The split word of the last of these names that has one."""
    return next(filter(None, map(split_word, reversed(names))), None)


def role_of(names: Sequence[str]) -> str | None:
    """As `split_of`, but `valid` and `validation` are `val`, and so on."""
    word = split_of(names)
    return _SYNONYMS.get(word or "", word)


def splits_of_files(files: Sequence[Path], root: Path, read: Callable[[Path], Splits]) -> Splits:
    """The splits that each file declares, or else one named after the file or its folder.

    A file that the user named, which is then `root`, does not get a split from its name.
    """
    splits: Splits = {}
    for file in files:
        try:
            declared = read(file)
        except DatasetError as error:
            declared = {NO_SPLIT: Listing(error=error)}
        within = file.relative_to(root).with_suffix("").parts if file != root else ()
        named = next((part for part in reversed(within) if split_word(part)), None)
        for name, listing in declared.items():
            listing.files.add(file)
            key = name or named or (within[-1] if len(files) > 1 else NO_SPLIT)
            splits["/".join(filter(None, (*within, name))) if key in splits else key] = listing
    return splits


def choose_split(names: Collection[str], purpose: Purpose, asked: str | None, source: str) -> str:
    """The split that was asked for, or else the one that suits the purpose."""
    listed = ", ".join(names)
    if NO_SPLIT in names:
        return NO_SPLIT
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


def keep_apart(splits: Splits, source: str) -> None:
    """An image that is held out is not trained on, unless its folder is for training, or there
    would be nothing left to train on."""
    real = lru_cache(maxsize=None)(os.path.realpath)

    def images(name: str) -> set[str]:
        return {real(entry.image) for entry in splits[name].entries}

    def leave_out(name: str, shared: set[str], other: str) -> None:
        listing, entries = splits[name], splits[name].entries
        listing.entries = [entry for entry in entries if real(entry.image) not in shared]
        for entry in entries:
            if real(entry.image) in shared:
                listing.skip(entry.image, f"is also in the {other} split")
        if shared and not listing.entries:
            listing.error = DatasetError(
                f"{source}: every image of the {name} split is also in {other}, so it can show "
                f"nothing new. Hold some out, or score the training images with --split {other}."
            )

    for training in splits:
        roles = _HELD_OUT_FROM.get(role_of([training]) or "", ())
        for held_out in (name for name in splits if role_of([name]) in roles):
            shared = images(training) & images(held_out)
            kept = {image for image in shared if role_of([Path(image).parent.name]) == "train"}
            kept = shared if shared == images(training) else kept
            leave_out(held_out, kept, training)
            leave_out(training, shared - kept, held_out)
