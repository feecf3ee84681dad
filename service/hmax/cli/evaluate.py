"""`hmax evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hmax.cli.common import (
    ModelOption,
    ModelStoreOption,
    ThreadsOption,
    load_model,
    print_table,
    require_extra,
    say,
    set_up,
)
from hmax.cli.dataset_options import (
    MarginOption,
    RenameOption,
    SplitOption,
    announce,
    parse_renames,
)
from hmax.errors import OptionError

if TYPE_CHECKING:
    from hmax.datasets import Dataset
    from hmax.models.base import Model


def evaluate(
    dataset: Annotated[Path, typer.Argument(help="An annotation file or a folder.")],
    model: ModelOption = None,
    split: SplitOption = None,
    rename: RenameOption = None,
    margin: MarginOption = None,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", file_okay=False, help="Write curves and the worst mistakes as HTML."
        ),
    ] = None,
    model_store: ModelStoreOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Measure a model on labelled images."""
    renames = parse_renames(rename)
    if report:
        require_extra("report", "matplotlib", "--report")
    detector = load_model(set_up(model_store, threads), model)

    from hmax.datasets import load_dataset, uiuc
    from hmax.datasets.loading import recognise

    if recognise(dataset)[0] == uiuc.FORMAT:
        _evaluate_uiuc(detector, dataset, split, renames, report)
        return
    data = load_dataset(dataset, purpose="evaluate", split=split, rename=renames, margin=margin)
    announce(data)
    _evaluate_boxes(detector, data, report)


def _evaluate_boxes(model: "Model", data: "Dataset", report: Path | None) -> None:
    from hmax.evaluation.detection import evaluate_detector
    from hmax.evaluation.tables import LEGEND, score_table

    scores = evaluate_detector(model, data.samples)
    if unscored := [label for label in model.labels if label not in scores]:
        say(f"Not scored, as the data has none (see --rename): {', '.join(unscored)}")
    print_table(score_table(scores.values()))
    say(LEGEND)
    if report:
        from hmax.evaluation.report import write_report

        say(f"Wrote {write_report(report, _title(model), data.descriptions, [*scores.values()])}")


def _evaluate_uiuc(
    model: "Model", folder: Path, split: str | None, renames: dict[str, str], report: Path | None
) -> None:
    from dataclasses import replace

    from hmax.evaluation import uiuc
    from hmax.evaluation.detection import score_label

    if split not in (None, *uiuc.TEST_SETS):
        raise OptionError(f"The UIUC test sets are {' and '.join(uiuc.TEST_SETS)}, not {split!r}.")
    lines, scores = [], []
    for test_set in [split] if split else uiuc.TEST_SETS:
        say(f"Searching the {test_set} test set with {model.name}")
        samples = uiuc.load_test_set(folder, test_set, renames)
        predictions = uiuc.predict_test_set(model, samples, test_set)
        score = uiuc.score_uiuc(samples, predictions, test_set)
        lines.append(
            f"{test_set}: recall at equal error {score.recall:.1%} "
            f"({score.found} of {score.cars} cars)"
        )
        typer.echo(lines[-1])
        if report:
            (label,) = samples[0].annotated
            scores.append(replace(score_label(samples, predictions, label), label=test_set))
    if report:
        from hmax.evaluation.report import write_report

        say(f"Wrote {write_report(report, _title(model), lines, scores)}")


def _title(model: "Model") -> str:
    return f"{model.name} (version {model.version})"
