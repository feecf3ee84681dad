"""`hmax models`."""

from typing import Annotated

import typer

from hmax.cli.common import ModelStoreOption, ThreadsOption, print_table, say, set_up
from hmax.errors import ModelFileError


def models(
    name: Annotated[str | None, typer.Argument(help="A name in the store, or a file.")] = None,
    model_store: ModelStoreOption = None,
    threads: ThreadsOption = None,
) -> None:
    """List the models, or print one model's card as JSON."""
    store = set_up(model_store, threads)

    from hmax.models.store import describe_file

    if name is not None:
        typer.echo(describe_file(store.locate(name)).model_dump_json(indent=2))
        return
    rows = [("NAME", "KIND", "VERSION", "LABELS")]
    for stored in store.names():
        try:
            info = describe_file(store.path(stored))
        except ModelFileError as error:
            say(str(error))
        else:
            rows.append((info.name, info.kind, info.version, ", ".join(info.labels)))
    print_table(rows)
