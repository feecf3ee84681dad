"""`hmax detect`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from hmax.cli.common import (
    ModelOption,
    ModelStoreOption,
    ThreadsOption,
    load_model,
    require_extra,
    set_up,
)
from hmax.errors import OptionError
from hmax.results import Options
from hmax.video.addresses import is_live, public_name, scheme_of


def _option(field: str, metavar: str, *aliases: str) -> Any:
    """The flag for a field of `Options`, which also describes and checks it."""
    flag = "--" + field.replace("_", "-")
    description = Options.model_fields[field].description
    return typer.Option(flag, *aliases, metavar=metavar, help=description)


def detect(
    images: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="Images, videos, folders of images, or one camera: its number, or an rtsp:// or "
            "http:// URL.",
        ),
    ],
    model: ModelOption = None,
    min_confidence: Annotated[float | None, _option("min_confidence", "C")] = None,
    max_detections: Annotated[int | None, _option("max_detections", "N")] = None,
    labels: Annotated[list[str] | None, _option("labels", "LABELS", "--label")] = None,
    region: Annotated[str | None, _option("region", "BOX")] = None,
    min_size: Annotated[float | None, _option("min_size", "PIXELS")] = None,
    max_size: Annotated[float | None, _option("max_size", "PIXELS")] = None,
    output_format: Annotated[
        Literal["jsonl", "coco", "uiuc"],
        typer.Option("--format", help="A result a line, one COCO file, or UIUC locations."),
    ] = "jsonl",
    output: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", dir_okay=False, help="Write here, and resume if it was interrupted."
        ),
    ] = None,
    draw: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", file_okay=False, help="Write copies with the boxes drawn."),
    ] = None,
    every: Annotated[
        int, typer.Option(metavar="N", min=1, help="In a video, search every Nth frame.")
    ] = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Search on this Dask cluster.")
    ] = None,
    model_store: ModelStoreOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Find objects in images, videos or a live camera, and print the results in input order."""
    options = Options.checked(
        min_confidence=min_confidence,
        max_detections=max_detections,
        labels=labels,
        region=region,
        min_size=min_size,
        max_size=max_size,
    )
    # Among files, a number is a missing one.
    candidates = images if len(images) == 1 else filter(scheme_of, images)
    camera = next(filter(is_live, candidates), None)
    if camera and (len(images) > 1 or output_format != "jsonl" or scheduler):
        raise OptionError(
            f"{public_name(camera)} is a live source, which has no end: search it alone, "
            "with no --format or --scheduler."
        )
    if scheduler:
        require_extra("cluster", "distributed", "--scheduler")
    detector = load_model(set_up(model_store, threads), model)

    from hmax.batch.searching import Search
    from hmax.cli.batch import Batch

    search = Search(detector, detector.resolve(options), clip=output_format != "uiuc")
    if camera:
        from hmax.cli.watch import watch

        watch(search, camera, output, draw, every)
    elif not Batch(search, output_format, output, draw, every, scheduler).run(images):
        raise typer.Exit(1)
