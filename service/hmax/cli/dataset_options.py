"""The data-set options and messages that `train`, `evaluate` and `label` share."""

from typing import TYPE_CHECKING, Annotated

import typer

from hmax.cli.common import say, say_skipped
from hmax.errors import OptionError

if TYPE_CHECKING:
    from hmax.datasets import Dataset

SplitOption = Annotated[
    str | None,
    typer.Option("--split", metavar="SPLIT", help="Read this split in place of the usual one."),
]
RenameOption = Annotated[
    list[str] | None,
    typer.Option("--rename", metavar="OLD=NEW", help="Rename a label of the data. Repeatable."),
]
MarginOption = Annotated[
    str | None,
    typer.Option(
        "--margin",
        metavar="PIXELS",
        help="From the edge of each crop to its object: 16, or 28,32 for across and down.",
    ),
]
MirrorOption = Annotated[
    bool, typer.Option(help="Also learn mirror images. Turn off if left and right matter.")
]
RotateOption = Annotated[
    bool, typer.Option("--rotate", help="For objects that lie at any angle, as seen from above.")
]


def parse_renames(pairs: list[str] | None) -> dict[str, str]:
    renames: dict[str, str] = {}
    for pair in pairs or ():
        old, _, new = map(str.strip, pair.partition("="))
        if not (old and new):
            raise OptionError(f"--rename takes OLD=NEW, such as pedestrian=person, not {pair!r}.")
        if renames.setdefault(old, new) != new:
            raise OptionError(f"--rename gives {old!r} two names: {renames[old]!r} and {new!r}.")
    return renames


def announce(dataset: "Dataset") -> None:
    """Say what was read, and what was left out."""
    for description in dataset.descriptions:
        say(f"Read {description}")
    for note in dataset.notes:
        say(f"Note on {note}")
    say_skipped((skipped.file, skipped.reason) for skipped in dataset.skipped)
