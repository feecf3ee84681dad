"""`hmax label`."""

import os
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hmax.cli.common import (
    ModelStoreOption,
    ThreadsOption,
    commands_to_use,
    load_model,
    say,
    say_skipped,
    set_up,
)
from hmax.cli.dataset_options import MirrorOption, RotateOption, announce
from hmax.cli.progress import showing_progress
from hmax.errors import OptionError
from hmax.settings import LABEL_PORT

if TYPE_CHECKING:
    from hmax.labelling.project import Project
    from hmax.models.base import Model


def label(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="FOLDER_OR_VIDEO...", help="What to label.")
    ],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The new model's name.")
    ] = None,
    boxes: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            dir_okay=False,
            help="The COCO file to keep the boxes in. By default, boxes.json in the first folder.",
        ),
    ] = None,
    start_from: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="A model for the first suggestions."),
    ] = None,
    import_confirmed: Annotated[
        Path | None, typer.Option(metavar="DATASET", help="Start from these boxes, as confirmed.")
    ] = None,
    import_suggestions: Annotated[
        Path | None, typer.Option(metavar="DATASET", help="Show these boxes as suggestions.")
    ] = None,
    mirror: MirrorOption = True,
    rotate: RotateOption = False,
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, max=65535, help=f"By default {LABEL_PORT}, or a free one."
        ),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    model_store: ModelStoreOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Draw boxes in the browser, while a model learns from them and suggests the next."""
    store = set_up(model_store, threads)
    if name is not None:
        store.check_name(name, force=True)
    start = load_model(store, start_from) if start_from else None
    if start and start.card.kind == "classifier":
        raise OptionError(f"{start.name} is a classifier, which has no boxes to suggest.")

    from hmax.datasets import load_dataset
    from hmax.labelling.finishing import Finisher
    from hmax.labelling.importing import import_boxes
    from hmax.labelling.photos import Photos
    from hmax.labelling.project import open_project
    from hmax.labelling.running import address_of, listener_on, run
    from hmax.labelling.session import Session
    from hmax.labelling.worker import Habits

    folders = list(map(_folder_of, inputs))
    boxes = boxes or folders[0] / "boxes.json"
    photos = Photos(folders, boxes.parent)
    say_skipped(photos.passed_over)
    with open_project(boxes) as project, listener_on(port) as listener:
        for source, are_confirmed in (import_confirmed, True), (import_suggestions, False):
            if source:
                announce(dataset := load_dataset(source, purpose="train"))
                say(import_boxes(dataset, project, photos, are_confirmed))
        _give_labels(project, name, start)
        project.note(name=name or project.notes.name)
        if away := [one for one in project.confirmed.sheets if one not in photos.by_name]:
            say(f"{len(away):,} confirmed photos, such as {away[0]}, are not under the inputs.")
        finisher = Finisher(store, partial(commands_to_use, model_store=model_store), say)
        with closing(Session(project, photos, finisher, start, Habits(mirror, rotate))) as session:
            say(f"{len(photos.by_name):,} photos. Their boxes are kept in {boxes}.")
            say(f"Label them at {address_of(listener)} (Ctrl-C stops, and loses nothing)")
            run(session, listener, browser)


def _folder_of(path: Path) -> Path:
    from hmax.labelling.frames import frames_folder
    from hmax.video.files import is_video

    if os.path.isdir(path) or not is_video(str(path)):  # noqa: PTH112 (any name)
        return path
    with showing_progress() as progress:
        return frames_folder(path, progress, say)


def _give_labels(project: "Project", name: str | None, start: "Model | None") -> None:
    """So that the first drag has a label."""
    from hmax.datasets.parsing import UNLABELLED

    if not project.labels:
        project.add_labels(start.labels if start else [name or UNLABELLED])
    elif start and all(project.label_named(label) is None for label in start.labels):
        raise OptionError(
            f"{start.name} finds {', '.join(start.labels)}, and the labels in {project.path} are "
            f"{', '.join(project.labels.values())}; it would suggest nothing."
        )
