"""`hmax.evaluate`: read the data, and score the model in the way that suits both."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hmax.datasets import Dataset, Sample, load_dataset
from hmax.datasets.formats import uiuc as uiuc_format
from hmax.datasets.source import Source
from hmax.errors import OptionError
from hmax.evaluation import uiuc
from hmax.evaluation.classification import ClassScores, evaluate_classifier
from hmax.evaluation.detection import DetectionScores, evaluate_detector, score_label
from hmax.models.base import Model
from hmax.models.store import load
from hmax.results import Options

UiucTestSets = Mapping[str, Sequence[Sample]]


@dataclass(frozen=True, eq=False)
class UiucSetScores(DetectionScores):
    """`counts` are by the database's own rule: at equal error, or at the confidence given."""

    counts: uiuc.UiucScore


def evaluate(
    model: Model | str | os.PathLike[str],
    dataset: str | os.PathLike[str] | Dataset,
    *,
    min_confidence: float | None = None,
    split: str | None = None,
    rename: Mapping[str, str] | None = None,
    margin: float | Sequence[float] | None = None,
) -> Mapping[str, DetectionScores] | ClassScores:
    """Measure a model on labelled images.

    A detector's scores are by label, and on the UIUC database by test set.

    Args:
        model: A model, or what `hmax.load` takes.
        dataset: An annotation file or a folder, or a data set that is already loaded.
        min_confidence: For precision and recall. By default, each label's own threshold.
        split, rename, margin: As for `hmax.datasets.load_dataset`.
    """
    model = model if isinstance(model, Model) else load(model)
    min_confidence = checked_confidence(model, min_confidence)
    if isinstance(dataset, Dataset):
        if (split, rename, margin) != (None, None, None):
            raise OptionError(
                "The data set is already loaded, so give split, rename and margin to load_dataset."
            )
        data: Dataset | UiucTestSets = dataset
    else:
        data = read_test_data(model, Path(dataset), split, rename, margin)
        if isinstance(data, Dataset):
            data.log_problems()
    if not isinstance(data, Dataset):
        return {name: score_uiuc_set(model, name, data[name], min_confidence) for name in data}
    if model.card.kind == "classifier":
        return evaluate_classifier(model, data.samples)
    return evaluate_detector(model, data.samples, min_confidence)


def checked_confidence(model: Model, min_confidence: float | None) -> float | None:
    if min_confidence is not None and model.card.kind == "classifier":
        raise OptionError("A classifier always names a class, so it takes no least confidence.")
    return Options.checked(min_confidence=min_confidence).min_confidence


def read_test_data(
    model: Model,
    path: Path,
    split: str | None,
    rename: Mapping[str, str] | None,
    margin: str | float | Sequence[float] | None,
) -> Dataset | UiucTestSets:
    is_classifier = model.card.kind == "classifier"
    if is_classifier or not uiuc_format.read(Source(path)):
        return load_dataset(
            path,
            purpose="evaluate",
            split=split,
            rename=rename,
            margin=margin,
            background_is_class=is_classifier,
        )
    if margin is not None:
        raise OptionError("--margin is for folders of crops, not for the UIUC test sets.")
    if split not in (None, *uiuc.TEST_SETS):
        raise OptionError(f"The UIUC test sets are {' and '.join(uiuc.TEST_SETS)}, not {split!r}.")
    names = [split] if split else uiuc.TEST_SETS
    return {name: uiuc.load_test_set(path, name, rename) for name in names}


def score_uiuc_set(
    model: Model, name: str, samples: Sequence[Sample], min_confidence: float | None
) -> UiucSetScores:
    predictions, (label,) = uiuc.predict_test_set(model, samples, name), samples[0].annotated
    scores = score_label(samples, predictions, label, model.card.threshold(label, min_confidence))
    counts = uiuc.score_uiuc(samples, predictions, name, min_confidence=min_confidence)
    return UiucSetScores(**vars(replace(scores, label=name)), counts=counts)
