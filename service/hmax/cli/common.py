"""Options and output that the commands share."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hmax.errors import OptionError
from hmax.settings import MODEL_STORE_VARIABLE, THREADS_VARIABLE

if TYPE_CHECKING:
    from hmax.models.base import Model
    from hmax.models.store import ModelStore

_MOST_SKIPPED_LINES = 20

ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="MODEL",
        help="A name in the store, or a model file. By default, street.",
    ),
]
ModelStoreOption = Annotated[
    Path | None,
    typer.Option(
        "--model-store",
        envvar=MODEL_STORE_VARIABLE,
        metavar="FOLDER",
        file_okay=False,
        help="Your models, searched before the shipped ones. By default in your data folder.",
    ),
]
ThreadsOption = Annotated[
    int | None,
    typer.Option(
        "--threads",
        envvar=THREADS_VARIABLE,
        metavar="N",
        min=1,
        help="Threads to use. By default, the CPUs that this process may use.",
    ),
]


def set_up(model_store: Path | None, threads: int | None) -> "ModelStore":
    """Apply the options that every command takes. Call it before importing numpy."""
    from hmax.threads import set_threads, thread_count

    set_threads(threads or thread_count())

    from hmax.models.store import ModelStore

    return ModelStore(model_store)


def load_model(store: "ModelStore", model: str | None) -> "Model":
    """The model that `--model` means."""
    from hmax.models.store import load

    return load(model, model_store=store.folder)


def commands_to_use(name: str, model_store: Path | None) -> list[str]:
    where = [] if model_store is None else ["--model-store", str(model_store)]
    uses = ["detect", "photo.jpg", "--model"], ["serve", "--default-model"]
    return [shlex.join(["hmax", *use, name, *where]) for use in uses]


def require_extra(extra: str, module: str, option: str) -> None:
    """Stop before any work is done if an option needs a package that is not installed."""
    if find_spec(module) is None:
        raise OptionError(
            f"{option} needs {module}: install hmax with its {extra!r} extra, "
            f"as in pip install '.[{extra}]'."
        )


def printable(text: str) -> str:
    """`text` on one line, with control characters spelled out so that a terminal obeys none."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def say(message: str) -> None:
    """Write one line of plain text to standard error."""
    typer.echo(printable(message), err=True)


def say_skipped(skipped: Iterable[tuple[str, str]]) -> None:
    """A line for each file and reason, or one for many files of a folder with the same reason."""
    groups = defaultdict(list)
    for file, reason in skipped:
        groups[Path(file).parent, reason].append(file)
    for (folder, reason), files in groups.items():
        if len(files) > _MOST_SKIPPED_LINES:
            files = [f"{len(files):,} files in {folder}, such as {Path(files[0]).name}"]
        for file in files:
            say(f"Skipped {file}: {reason}")


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Write aligned columns to standard output."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())
