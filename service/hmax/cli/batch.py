"""Run many images on all threads, write them in input order, and go on past failures."""

import os
from collections.abc import Iterator
from typing import Any

from hmax.cli.common import say
from hmax.cli.formats import Format
from hmax.errors import HmaxError, ImageError
from hmax.images import find_images
from hmax.threads import parallel_map, thread_count

_IMAGES_PER_THREAD = 8  # in one round: enough to keep threads busy, few enough to stream


def run_batch(arguments: list[str], output: Format[Any]) -> bool:
    """Write every image that `arguments` name to `output`. True if none failed."""

    def attempt(path: str) -> Any:
        try:
            if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on an over-long name)
                raise ImageError(f"{path} is a folder with no images.")
            return output.compute(path)
        except HmaxError as error:
            return error.with_traceback(None)  # the frames would keep the pixels alive

    paths = list(_expand(arguments))
    step = _IMAGES_PER_THREAD * thread_count()
    failures = 0
    for start in range(0, len(paths), step):
        batch = paths[start : start + step]
        for position, outcome in enumerate(parallel_map(attempt, batch), start):
            if isinstance(outcome, HmaxError):
                failures += 1
                output.write_failure(paths[position], outcome)
            else:
                output.write(position, paths[position], outcome)
    output.finish()
    if failures:
        say(f"{failures} of {len(paths)} failed.")
    return not failures


def _expand(arguments: list[str]) -> Iterator[str]:
    """The images in each folder. Anything else stands for itself, as it was typed."""
    for argument in arguments:
        yield from [str(path) for path in find_images(argument)] or [argument]
