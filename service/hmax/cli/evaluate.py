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

if TYPE_CHECKING:
    from hmax.datasets import Dataset
    from hmax.evaluation.api import UiucTestSets
    from hmax.models.base import Model


def evaluate(
    dataset: Annotated[Path, typer.Argument(help="An annotation file or a folder.")],
    model: ModelOption = None,
    min_confidence: Annotated[
        float | None,
        typer.Option(
            metavar="C", help="Give precision and recall here. By default, at each label's own."
        ),
    ] = None,
    split: SplitOption = None,
    rename: RenameOption = None,
    margin: MarginOption = None,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", file_okay=False, help="Write plots and the worst mistakes as HTML."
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
    if report:
        from hmax.evaluation.report.html import page_path

        page_path(report)

    from hmax.datasets import Dataset
    from hmax.evaluation.api import checked_confidence, read_test_data

    min_confidence = checked_confidence(detector, min_confidence)
    data = read_test_data(detector, dataset, split, renames, margin)
    if not isinstance(data, Dataset):
        _evaluate_uiuc(detector, data, min_confidence, report)
        return
    announce(data)
    if detector.card.kind == "classifier":
        _evaluate_classes(detector, data, report)
    else:
        _evaluate_boxes(detector, data, min_confidence, report)


def _evaluate_classes(model: "Model", data: "Dataset", report: Path | None) -> None:
    from hmax.evaluation.classification import evaluate_classifier
    from hmax.evaluation.report.tables import CLASS_LEGEND, class_table, confusion_table
    from hmax.models.classifier import Classifier

    scores = evaluate_classifier(model, data.samples)
    if unknown := [label for label in data.labels if label not in model.labels]:
        say(f"Not scored, as the model has no such class (see --rename): {', '.join(unknown)}")
    print_table(class_table(scores))
    if len(confusions := confusion_table(scores)) > 1:
        typer.echo()
        print_table(confusions)
    say(CLASS_LEGEND)
    if report and isinstance(model, Classifier):
        from hmax.evaluation.report.classification import write_classifier_report

        path = write_classifier_report(report, _title(model), data.descriptions, model, scores)
        say(f"Wrote {path}")


def _evaluate_boxes(
    model: "Model", data: "Dataset", min_confidence: float | None, report: Path | None
) -> None:
    from hmax.evaluation.detection import evaluate_detector
    from hmax.evaluation.report.tables import LEGEND, PRESENCE_LEGEND, presence_table, score_table

    scores = evaluate_detector(model, data.samples, min_confidence)
    if unscored := [label for label in model.labels if label not in scores]:
        say(f"Not scored, as the data has none (see --rename): {', '.join(unscored)}")
    print_table(score_table(scores.values()))
    say(LEGEND)
    if model.card.kind == "ebim":
        typer.echo()
        print_table(presence_table(scores.values()))
        say(PRESENCE_LEGEND)
    if report:
        from hmax.evaluation.report.detection import write_report

        say(f"Wrote {write_report(report, _title(model), data.descriptions, [*scores.values()])}")


def _evaluate_uiuc(
    model: "Model", test_sets: "UiucTestSets", min_confidence: float | None, report: Path | None
) -> None:
    from hmax.evaluation.api import score_uiuc_set

    lines, scores = [], []
    for name, samples in test_sets.items():
        say(f"Searching the {name} test set with {model.name}")
        scores.append(score_uiuc_set(model, name, samples, min_confidence))
        counts, is_given = scores[-1].counts, min_confidence is not None
        where = f"confidence {min_confidence:g}" if is_given else "equal error"
        false = f", {counts.false_boxes} false" * is_given
        lines.append(
            f"{name}: recall at {where} {counts.recall:.1%} "
            f"({counts.found} of {counts.cars} cars{false})"
        )
        typer.echo(lines[-1])
    if report:
        from hmax.evaluation.report.detection import write_report

        say(f"Wrote {write_report(report, _title(model), lines, scores)}")


def _title(model: "Model") -> str:
    return f"{model.name} (version {model.version})"
