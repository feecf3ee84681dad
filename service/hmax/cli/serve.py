"""`hmax serve`."""

from typing import Annotated

import typer

from hmax.cli.common import ModelStoreOption, ThreadsOption, set_up


def serve(
    host: Annotated[str, typer.Option(envvar="HMAX_HOST", help="Address to bind.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(envvar="HMAX_PORT", min=0, max=65535, help="Port; 0 picks a free one.")
    ] = 8000,
    default_model: Annotated[
        str | None,
        typer.Option(
            envvar="HMAX_DEFAULT_MODEL",
            metavar="NAME",
            help="For requests that name none. By default street if it exists, else uiuc-car.",
        ),
    ] = None,
    model_store: ModelStoreOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Serve detection over HTTP."""
    store = set_up(model_store, threads)

    import logging

    import uvicorn

    from hmax.server import create_app

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    uvicorn.run(create_app(store, default_model), host=host, port=port, log_config=None, ws="none")
