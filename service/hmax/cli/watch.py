"""`hmax detect` on a live source."""

import json
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import typer

from hmax.batch.annotating import check_replaceable, draw_image
from hmax.batch.items import Item
from hmax.batch.journal import open_journal
from hmax.batch.searching import Search
from hmax.cli.common import say
from hmax.video.live import LiveSource

_DRAWING = "live.jpg"


def watch(search: Search, address: str, output: Path | None, draw: Path | None, every: int) -> None:
    """A line for each frame that there is time for, until the user stops it."""
    source = LiveSource(address, say)
    if draw:
        check_replaceable(draw / _DRAWING)
    with ExitStack() as stack:
        journal = output and stack.enter_context(open_journal(output, search, every, []))
        for frame in stack.enter_context(closing(source.frames(every))):
            place = {"frame": frame.number, "time": frame.seconds, "received": frame.received}
            item = Item(source.name, 0, content=frame.pixels)
            line = {"image": source.name} | place | search.line_of(item)
            if "error" in line:  # every frame would fail alike
                say(f"Error: {line['error']}")
                raise typer.Exit(1)
            if draw:
                draw_image(replace(item, line=line), draw / _DRAWING, search.model.labels)
            if journal:
                journal.append(line, is_file=False)
            else:
                typer.echo(json.dumps(line))
