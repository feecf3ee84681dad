"""Training a classifier: the papers' recipes, and the `default` one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import scipy.optimize
import scipy.special
from numpy.typing import NDArray

from hmax.datasets import Dataset
from hmax.errors import DatasetError
from hmax.evaluation.classification import mean_class_accuracy
from hmax.features.bank import Bank
from hmax.features.dictionary.bank import DictionaryBank, DictionaryBankSpec, Pooling
from hmax.features.dictionary.shipped import load_dictionary
from hmax.features.gabor.bank import GaborBankSpec
from hmax.features.gabor.c1 import C1Spec
from hmax.features.gabor.c2 import Tolerance
from hmax.features.gabor.prototypes import Form
from hmax.models.classifier import Classifier, Decision
from hmax.models.heads import Linear
from hmax.training.data.colour import shows_colour
from hmax.training.data.examples import Example, features_of, objects_of
from hmax.training.data.folds import held_out_examples
from hmax.training.data.sampling import at_most_in_all
from hmax.training.prototypes import sampled_bank
from hmax.training.request import Request
from hmax.training.solvers.adaboost import boost
from hmax.training.solvers.ridge import fit_one_against_rest
from hmax.training.solvers.svm import fit_all_pairs, tournament
from hmax.types import Array, Indices, Mask

MOST_IMAGES = 6000  # time and memory grow with the square of this
MOST_PAIRWISE_CLASSES = 256

_SIDE = 192
_TOURNAMENT_GROUP = 3000
_FOLDS = 5


@dataclass(frozen=True)
class Recipe:
    """A published classifier. The defaults are Mutch and Lowe's base model."""

    c1: C1Spec = C1Spec()  # noqa: RUF009 (it is immutable)
    form: Form = "dense"
    tolerance: Tolerance | None = None
    pool: int = 4075
    selection: Literal["tournament", "feedback"] | None = None
    kept: int = 1500

    @property
    def spec(self) -> GaborBankSpec:
        return GaborBankSpec(c1=self.c1, tolerance=self.tolerance)

    def select(self, features: Array, classes: Indices) -> Indices:
        if self.selection == "tournament" and self.kept < features.shape[1]:
            return tournament(features, classes, self.kept, _TOURNAMENT_GROUP)
        available = np.ones(features.shape[1], np.bool_)
        if self.selection != "feedback":
            return np.flatnonzero(available)
        shares = np.array_split(np.arange(self.kept), classes.max() + 1)
        for positive, share in enumerate(shares):
            if len(share) and available.any():
                boost(features, 1, classes == positive, len(share), available)
        return np.flatnonzero(~available)


BASE = Recipe()
SPARSE = replace(BASE, form="sparse", c1=C1Spec(orientations=12))
INHIBITED = replace(SPARSE, c1=C1Spec(orientations=12, inhibition=0.5))
LIMITED = replace(INHIBITED, tolerance=Tolerance(position=0.05, levels=1))
PAPER = replace(LIMITED, pool=12_000, selection="tournament")
EBIM = Recipe(C1Spec(pooling="energy", sparsity=1), "planes", None, 1000, "feedback", 1000)


def train_classifier(
    dataset: Dataset, request: Request, recipe: Recipe | None = None
) -> Classifier:
    """Each box is an image of its label's class. A `recipe` takes the place of the preset."""
    rng = np.random.default_rng(request.seed)
    recipe = recipe or (PAPER if request.preset == "paper" else None)
    if len(dataset.labels) < 2:
        raise DatasetError(
            f"A classifier needs two classes or more, and the data has only {dataset.labels[0]!r}: "
            "give a folder that holds a folder for each class."
        )
    groups = [objects_of(dataset, label) for label in dataset.labels]
    groups = at_most_in_all(groups, MOST_IMAGES, rng)
    examples = [example for group in groups for example in group]
    classes = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    folds = held_out_examples(examples, classes, _FOLDS)
    fit = partial(_fit_published, recipe) if recipe else _fit_default
    banks, head, logits, truth = fit(examples, classes, folds, request, rng)
    decision = Decision(pairwise=bool(recipe), sharpness=_fit_sharpness(logits, truth))
    accuracy = {}
    if len(truth):
        share = mean_class_accuracy(truth, logits.argmax(axis=1))
        accuracy["held-out mean per-class accuracy"] = round(100 * share, 1)
    card = request.card("classifier", dataset, accuracy=accuracy)
    return Classifier(card, banks, head, decision)


def _fit_default(
    examples: Sequence[Example],
    classes: Indices,
    folds: Sequence[Mask],
    request: Request,
    rng: np.random.Generator,
) -> tuple[Sequence[Bank[Any]], Linear, Array, Indices]:
    """The banks, the head, and the logits and class of the images of each fold when held out."""
    dictionary, samples = load_dictionary(), [example.sample for example in examples]
    fine, middle, coarse = dictionary.spec.deep
    # The wide maps inside the deep stages tell classes apart better than their narrow ends do.
    grids = {fine: 2, middle - 1: 2, coarse - 7: 1, coarse - 4: 1, coarse - 1: 1, coarse: 2}
    spec = DictionaryBankSpec(
        dictionary=dictionary.spec.credit,
        colour=shows_colour(
            samples, sorted({label for one in samples for label in one.object_labels})
        ),
        mirror=request.mirror,
        side=_SIDE,
        layers=dictionary.spec.layers[:coarse],
        poolings=[Pooling(map=at, grid=grid) for at, grid in grids.items()],
    )
    banks = [bank := DictionaryBank(spec, dictionary.layers[:coarse])]
    request.progress("computing C2", 0)
    features = np.split(features_of(banks, examples)[0], bank.ends[:-1], axis=1)
    request.progress("fitting the classes", 0.6)
    head, held_out = fit_one_against_rest(features, classes, folds)
    is_scored = np.any(folds, axis=0)
    return banks, head, held_out[is_scored], classes[is_scored]


def _fit_published(
    recipe: Recipe,
    examples: Sequence[Example],
    classes: Indices,
    folds: Sequence[Mask],
    request: Request,
    rng: np.random.Generator,
) -> tuple[Sequence[Bank[Any]], Linear, Array, Indices]:
    """As `_fit_default`, with one fold held out from a second selection and fit."""
    count = int(classes.max()) + 1
    if count > MOST_PAIRWISE_CLASSES:
        raise DatasetError(
            f"The paper preset fits an SVM to every pair of classes, so it takes at most "
            f"{MOST_PAIRWISE_CLASSES} classes, not {count}: use the default preset."
        )
    request.progress("sampling prototypes", 0)
    pool = sampled_bank(recipe.spec, examples, recipe.pool, recipe.form, rng)
    request.progress("computing C2", 0.1)
    (features,) = features_of([pool], examples)
    request.progress("selecting features", 0.5)
    kept = recipe.select(features, classes)
    head = fit_all_pairs(features[:, kept], classes)

    request.progress("calibrating", 0.8)
    held_out = folds[0]
    again = recipe.select(features[~held_out], classes[~held_out])
    outputs = fit_all_pairs(features[~held_out][:, again], classes[~held_out])(
        features[held_out][:, again]
    )
    logits = Decision(pairwise=True).logits(outputs, count)
    return [pool.take(kept)], head, logits, classes[held_out]


def _balanced(classes: Indices) -> NDArray[np.float64]:
    """Weights that sum to 1, with the same sum for each class."""
    counts = np.bincount(classes)
    return np.asarray(1 / (counts[classes] * np.count_nonzero(counts)))


def _fit_sharpness(logits: Array, truth: Indices) -> float:
    """The softmax's inverse temperature that best predicts held-out images.

    As in Platt's method, the targets allow for one more error than was seen, so that a few
    images that are all right do not give certainty.
    """
    if not len(truth):
        return 1.0
    smoothing, weights = 1 / (len(truth) + 2), _balanced(truth)

    def loss(log_sharpness: float) -> float:
        logs = scipy.special.log_softmax(np.exp(log_sharpness) * logits, axis=1)
        right = logs[np.arange(len(truth)), truth]
        return float(-weights @ ((1 - smoothing) * right + smoothing * logs.mean(axis=1)))

    return float(np.exp(scipy.optimize.minimize_scalar(loss, bounds=(-3, 5), method="bounded").x))
