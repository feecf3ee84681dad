"""Progress of a long job, on standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hmax.cli.common import printable, say

if TYPE_CHECKING:
    from hmax.types import Progress

_SECONDS_BETWEEN_LINES = 10


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Through sys.stderr as it is now, which a live bar replaces so as to stay below.
        print(printable(record.getMessage()), file=sys.stderr)


@contextmanager
def showing_progress() -> Iterator["Progress"]:
    """Gives a function of a step's description and the share done. Shows warnings too.

    A terminal gets a bar; a log gets a line for each step.
    """
    logger, handler = logging.getLogger("hmax"), _Warnings(logging.WARNING)
    logger.addHandler(handler)
    try:
        with _bar() if sys.stderr.isatty() else _lines() as report:
            yield report
    finally:
        logger.removeHandler(handler)


@contextmanager
def _bar() -> Iterator["Progress"]:
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=1)
        yield lambda step, done: bar.update(task, description=printable(step), completed=done)


@contextmanager
def _lines() -> Iterator["Progress"]:
    last_step, last_time = "", 0.0

    def report(step: str, done: float) -> None:
        nonlocal last_step, last_time
        if step != last_step or time.monotonic() - last_time > _SECONDS_BETWEEN_LINES:
            last_step, last_time = step, time.monotonic()
            say(f"{done:4.0%} {step}")

    yield report
