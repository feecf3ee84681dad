"""`hmax train`."""

from pathlib import Path
from typing import Annotated

import typer

from hmax.cli.common import (
    ModelStoreOption,
    ThreadsOption,
    commands_to_use,
    print_table,
    printable,
    set_up,
)
from hmax.cli.dataset_options import (
    MarginOption,
    MirrorOption,
    RenameOption,
    RotateOption,
    SplitOption,
    announce,
    parse_renames,
)
from hmax.cli.progress import showing_progress
from hmax.models.card import ModelCard
from hmax.models.registry import Kind, Method, Preset, method_for


def train(
    datasets: Annotated[
        list[Path], typer.Argument(metavar="DATASET...", help="Annotation files or folders.")
    ],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The new model's name.")],
    kind: Annotated[Kind, typer.Option(help="The kind of model.")] = "window",
    preset: Annotated[
        Preset, typer.Option(help="What measures best, or the published way.")
    ] = "default",
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, help="The same seed gives the same model.")
    ] = 0,
    labels: Annotated[
        list[str] | None,
        typer.Option("--label", metavar="LABEL", help="Learn only this label. Repeatable."),
    ] = None,
    rename: RenameOption = None,
    negatives: Annotated[
        list[Path] | None,
        typer.Option(metavar="FOLDER", help="Photos with none of the objects. Repeatable."),
    ] = None,
    split: SplitOption = None,
    margin: MarginOption = None,
    mirror: MirrorOption = True,
    rotate: RotateOption = False,
    force: Annotated[bool, typer.Option("--force", help="Replace a model of this name.")] = False,
    model_store: ModelStoreOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Learn a model from labelled images, and save it in the store."""
    renames = parse_renames(rename)
    store = set_up(model_store, threads)
    store.check_name(name, force)

    from hmax.datasets import load_dataset

    dataset = load_dataset(
        datasets,
        purpose="train",
        split=split,
        labels=labels,
        rename=renames,
        negatives=negatives,
        margin=margin,
        background_is_class=kind == "classifier",
    )
    announce(dataset)

    from hmax.training import train as train_model

    with showing_progress() as progress:
        model = train_model(
            dataset,
            kind=kind,
            preset=preset,
            seed=seed,
            mirror=mirror,
            rotate=rotate,
            progress=progress,
        )
    path = store.save(model, name, force)

    typer.echo(printable(f"Saved {name} ({', '.join(model.labels)}) as {path}"))
    only_crops = all(sample.is_crop for sample in dataset.samples if sample.labels)
    is_mosaic = only_crops and method_for(kind, preset) is Method.CASCADE
    _print_verdict(model.card, "mosaics of crops" if is_mosaic else "images")
    typer.echo("Use it:")
    for command in commands_to_use(name, model_store):
        typer.echo(printable(f"  {command}"))


def _print_verdict(card: ModelCard, held_out: str) -> None:
    if card.accuracy:
        typer.echo(f"Validation, on {held_out} that were held out:")
    if card.validation:
        header = "  label", "AP50", "likely range", "threshold", "found", "false boxes", "taken for"
        rows = [
            (
                f"  {label}",
                f"{figures.ap50:.1f}",
                "{:g} to {:g}".format(*figures.interval),
                f"{card.threshold(label):g}",
                f"{figures.found} of {figures.objects}",
                str(figures.false_boxes),
                ", ".join(f"{other} ({count})" for other, count in figures.taken_for.items())
                or "-",
            )
            for label, figures in card.validation.items()
        ]
        print_table([header, *rows])
    else:
        for measure, value in card.accuracy.items():
            typer.echo(printable(f"  {measure}: {value:.3g}"))
    if card.advice:
        typer.echo(printable(card.advice))
