"""`hmax evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from hmax.cli.common import ModelOption, ModelStoreOption, ThreadsOption, load_model, say, set_up
from hmax.cli.dataset_options import SplitOption
from hmax.errors import OptionError


def evaluate(
    dataset: Annotated[Path, typer.Argument(help="The UIUC folder.")],
    model: ModelOption = None,
    split: SplitOption = None,
    model_store: ModelStoreOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Measure a model on labelled images."""
    detector = load_model(set_up(model_store, threads), model)

    from hmax.evaluation.uiuc import TEST_SETS, evaluate_uiuc

    if split not in (None, *TEST_SETS):
        raise OptionError(f"The UIUC test sets are {' and '.join(TEST_SETS)}, not {split!r}.")
    for test_set in [split] if split else TEST_SETS:
        say(f"Searching the {test_set} test set with {detector.name}")
        score = evaluate_uiuc(detector, dataset, test_set)
        typer.echo(
            f"{test_set}: recall at equal error {score.recall:.1%} "
            f"({score.found} of {score.cars} cars)"
        )
