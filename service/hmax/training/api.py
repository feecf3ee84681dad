"""`hmax.train`: read the data, and hand it to the method's trainer."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, assert_never, get_args

from threadpoolctl import threadpool_limits

from hmax.datasets import Dataset, load_dataset
from hmax.datasets.loading import Paths
from hmax.errors import DatasetError, OptionError
from hmax.models.base import Model
from hmax.models.registry import Kind, Method, Preset, method_for
from hmax.threads import interruptibly
from hmax.training.request import Request
from hmax.types import Progress

logger = logging.getLogger("hmax")


def train(
    *datasets: str | Path | Dataset,
    kind: Kind = "window",
    preset: Preset = "default",
    seed: int = 0,
    labels: str | Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    negatives: Paths | None = None,
    split: str | None = None,
    margin: float | Sequence[float] | None = None,
    mirror: bool = True,
    rotate: bool = False,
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
        rotate: Also learn the objects at every angle. Only the `default` window detector can.
        progress: Called with a description, and the share of the run that is done.
    """
    for name, value, choices in (("kind", kind, Kind), ("preset", preset, Preset)):
        if value not in get_args(choices):
            raise OptionError(f"{name} is one of {', '.join(get_args(choices))}, not {value!r}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise OptionError(f"seed must be a whole number from 0 up, not {seed!r}.")
    for name, switch in (("mirror", mirror), ("rotate", rotate)):
        if switch not in (True, False):
            raise OptionError(f"{name} must be True or False, not {switch!r}.")
    method = method_for(kind, preset)
    if rotate and method is not Method.CASCADE:
        raise OptionError("Only the default window detector learns every angle; leave out rotate.")
    reading: dict[str, Any] = {
        "labels": labels,
        "rename": rename,
        "negatives": negatives,
        "split": split,
        "margin": margin,
    }
    paths = [path for path in datasets if not isinstance(path, Dataset)]
    if len(datasets) == 1 and isinstance(datasets[0], Dataset):
        dataset = datasets[0]
        if given := [name for name, value in reading.items() if value is not None]:
            raise OptionError(
                f"The data set is already loaded, so give {' and '.join(given)} to load_dataset."
            )
    elif len(paths) < len(datasets):
        raise OptionError("Give paths, or one loaded data set alone.")
    else:
        is_classifier = kind == "classifier"
        dataset = load_dataset(paths, purpose="train", background_is_class=is_classifier, **reading)
        dataset.log_problems()
    _check_crops(dataset, kind, method)
    request = Request(preset, int(seed), bool(mirror), rotate=bool(rotate))
    if progress:
        request = replace(request, progress=progress)
    trainer = _trainer(method)
    # The cascade's fits fill the cores, and BLAS on several threads would sum in another order.
    # Only the thread that set OpenBLAS's limit before can change it, so the job cannot.
    with threadpool_limits(1 if method is Method.CASCADE else None):
        return interruptibly(lambda: trainer(dataset, request))


def _trainer(method: Method) -> Callable[[Dataset, Request], Model]:
    """Imported on use, as only some trainers need scikit-learn, which is slow to import."""
    match method:
        case Method.CASCADE:
            from hmax.training.cascade.detector import train_cascade

            return train_cascade
        case Method.MUTCH_LOWE:
            from hmax.training.mutch_lowe import train_mutch_lowe

            return train_mutch_lowe
        case Method.EBIM:
            from hmax.training.ebim import train_ebim

            return train_ebim
        case Method.CLASSIFIER:
            from hmax.training.classifier import train_classifier

            return train_classifier
    assert_never(method)


def _check_crops(dataset: Dataset, kind: Kind, method: Method) -> None:
    """A detector that takes whole photos for crops validates well, and finds little."""
    if kind == "window" and dataset.whole_photos:
        raise DatasetError(
            f"{dataset.whole_photos[0]} seems to hold whole photos, and has no boxes. Label them, "
            "or give --margin 0 if each image really is cut to one object."
        )
    if kind != "classifier" and any(sample.is_crop and sample.labels for sample in dataset.samples):
        logger.warning(
            "These are crops: each whole image, less any margin, is taken as the object. A label "
            "that has only crops gets its score from %s, and will score lower on photos.",
            "mosaics of them" if method is Method.CASCADE else "crops",
        )
