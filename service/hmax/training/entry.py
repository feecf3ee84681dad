"""`hmax.train`: read the data, and hand it to the trainer of the kind and preset."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import get_args

from hmax.datasets import Dataset, load_dataset
from hmax.datasets.loading import Paths
from hmax.errors import OptionError
from hmax.models.base import Model
from hmax.training.request import Kind, Preset, Progress, Request

logger = logging.getLogger("hmax")


def train(
    *datasets: str | Path | Dataset,
    kind: Kind = "window",
    preset: Preset = "default",
    seed: int = 0,
    labels: Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    negatives: Paths | None = None,
    split: str | None = None,
    margin: float | Sequence[float] | None = None,
    mirror: bool = True,
    progress: Progress | None = None,
) -> Model:
    """Learn a model. Its score on held-out images is in `model.card.accuracy`.

    Args:
        datasets: Annotation files or folders, or one data set that is already loaded.
        kind: A sliding-window detector, a whole-image detector or a classifier.
        preset: What measures best, or the published method.
        seed: The same seed and data give the same model.
        labels, rename, negatives, split, margin: As for `hmax.datasets.load_dataset`.
        mirror: Also learn mirror images. Turn it off if left and right matter.
        progress: Called with a description, and the share of the run that is done.
    """
    for name, value, choices in (("kind", kind, Kind), ("preset", preset, Preset)):
        if value not in get_args(choices):
            raise OptionError(f"{name} is one of {', '.join(get_args(choices))}, not {value!r}.")
    if seed < 0:
        raise OptionError(f"seed must be 0 or more, not {seed}.")
    paths = [path for path in datasets if not isinstance(path, Dataset)]
    if len(datasets) == 1 and isinstance(datasets[0], Dataset):
        dataset = datasets[0]
    elif len(paths) < len(datasets):
        raise OptionError("Give paths, or one loaded data set alone.")
    else:
        dataset = load_dataset(
            paths,
            purpose="train",
            split=split,
            labels=labels,
            rename=rename,
            negatives=negatives,
            margin=margin,
            background_is_class=kind == "classifier",
        )
        for skipped in dataset.skipped:
            logger.warning("Skipped %s", skipped)
    request = Request(preset, seed, mirror)
    if progress:
        request = replace(request, progress=progress)
    # Imported on use, as only some trainers need scikit-learn, which is slow to import.
    trainer = kind if kind != "window" else {"default": "cascade", "paper": "paper"}[preset]
    model: Model = getattr(import_module(f"hmax.training.{trainer}"), f"train_{trainer}")(
        dataset, request
    )
    return model
