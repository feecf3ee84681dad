"""Which split of a data set to read."""

import re
from collections.abc import Collection
from typing import Literal

from hmax.errors import DatasetError

Purpose = Literal["train", "evaluate"]

# The words that name a split, the most wanted first.
_WORDS: dict[Purpose, tuple[str, ...]] = {
    "train": ("train", "training", "trainval"),
    "evaluate": ("val", "valid", "validation", "test", "testing"),
}


def split_word(name: str) -> str | None:
    """The word that makes `name` a split's name: `val` for `instances_Val2017`."""
    known = _WORDS["train"] + _WORDS["evaluate"]
    return next((word for word in re.findall("[a-z]+", name.lower()) if word in known), None)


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
