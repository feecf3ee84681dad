"""Search on a Dask cluster. The model and the images are sent, so workers need no shared disk."""

import logging
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import dask
from distributed import Client, KilledWorker
from distributed.comm.addressing import get_address_host_port

from hmax.batch.items import Item, Line, failure
from hmax.batch.searching import Search
from hmax.errors import HmaxError, ImageError
from hmax.images import image_size
from hmax.images.files import open_path
from hmax.models import file
from hmax.models.base import Model
from hmax.models.store import load_file
from hmax.results import Options
from hmax.threads import look_ahead, set_threads

logger = logging.getLogger(__name__)

# A task costs the scheduler about as much as an image costs a worker, so it carries several.
_ITEMS_A_TASK = 16
_BYTES_A_TASK = 4 * 2**20
_TASKS_A_THREAD = 3
_SECONDS_TO_CONNECT = 10


def search_on_cluster(search: Search, items: Iterable[Item], address: str) -> Iterator[Item]:
    """As `search_on_threads`. If a worker dies, the scheduler gives its tasks to another."""
    try:
        get_address_host_port(address)  # given a malformed one, Client hangs as it is collected
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HmaxError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        if not client.nthreads():
            logger.warning("Waiting for a worker to join %s", address)
            client.wait_for_workers(1)
        # A task and not scattered data, which would be lost with the worker that held it.
        model_file = client.submit(bytes, search.model.to_bytes(), pure=False)
        constants = (model_file, search.model.name, search.options.model_dump_json(), search.clip)

        def submit(chunk: list[tuple[Item, Item]]) -> tuple[list[Item], Any]:
            sent = _Chunk([packed for _, packed in chunk])
            future = client.submit(_search_chunk, sent, *constants, pure=False)
            return [item for item, _ in chunk], future

        ahead = _TASKS_A_THREAD * sum(client.nthreads().values())
        try:
            for chunk, future in look_ahead(map(submit, _chunks(items, search.model)), ahead):
                for item, line in zip(chunk, future.result(), strict=True):
                    yield replace(item, line=line)
        except (CancelledError, KilledWorker, OSError, ImportError) as error:
            raise HmaxError(f"The cluster at {address} failed: {error}") from error


class _Chunk:
    """Opaque to Dask, which would otherwise take lists and dataclasses apart."""

    def __init__(self, items: list[Item]) -> None:
        self.items = items


def _chunks(items: Iterable[Item], model: Model) -> Iterator[list[tuple[Item, Item]]]:
    """Each item beside the form in which it is sent."""
    chunk, size = [], 0
    for item in items:
        packed = _packed(item, model)
        chunk.append((item, packed))
        content = packed.content
        size += len(content) if isinstance(content, bytes) else getattr(content, "nbytes", 0)
        if len(chunk) == _ITEMS_A_TASK or size >= _BYTES_A_TASK:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _packed(item: Item, model: Model) -> Item:
    if item.line:
        return replace(item, content=None)
    try:
        if item.content is not None:
            return replace(item, content=model.read(item.content))
        image_size(item.path)  # what is no image may be gigabytes long
        with open_path(item.path) as stream:
            return replace(item, content=stream.read())
    except ImageError as error:
        return failure(item.path, item.progress, str(error))


def _search_chunk(
    chunk: _Chunk, model_file: bytes, name: str, options: str, clip: bool
) -> list[Line]:
    search = Search(_load(model_file, name), Options.model_validate_json(options), clip)
    return [item.line or search.line_of(item) for item in chunk.items]


@lru_cache(maxsize=4)
def _load(model_file: bytes, name: str) -> Model:
    set_threads(1)  # the worker's own threads already fill its cores
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name + file.SUFFIX)
        path.write_bytes(model_file)
        return load_file(path)
