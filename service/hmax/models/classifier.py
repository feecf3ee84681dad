"""The classifier: one of many classes for a whole image."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from hmax.detections import FLOOR_SCORE, ByLabel, Detections
from hmax.features.bank import Bank
from hmax.features.dictionary.bank import DictionaryBank, DictionaryBankSpec
from hmax.features.explanation import Explanation
from hmax.features.gabor.bank import GaborBankSpec
from hmax.features.hog.bank import HogBankSpec
from hmax.models.banks import (
    explain_window,
    window_features,
)
from hmax.models.base import Model, State
from hmax.models.calibration import Calibration
from hmax.models.card import ModelCard
from hmax.models.heads import Linear
from hmax.records import Spec
from hmax.results import Options
from hmax.types import Array, Arrays, Floats, Pixels

_AnyBankSpec = Annotated[
    GaborBankSpec | HogBankSpec | DictionaryBankSpec, Field(discriminator="engine")
]

_LOGISTIC = Calibration(slope=1, offset=0)


class Decision(Spec):
    """How the outputs of the linear stage name a class."""

    pairwise: bool = Field(description="An output for each pair of classes, or for each class.")
    sharpness: float = Field(default=1, gt=0, description="The softmax's inverse temperature.")
    tie_break: float = Field(default=0.49, ge=0, lt=0.5, description="In votes.")
    largest_score: float = Field(default=80, gt=0, lt=-FLOOR_SCORE)

    def logits(self, outputs: Array, classes: int) -> Array:
        """(n, classes). Pairs vote, and a class's closest contest settles a tie."""
        if not self.pairwise:
            return outputs
        first, second = np.triu_indices(classes, 1)
        margins = np.full((len(outputs), classes, classes), np.inf, np.float32)
        margins[:, second, first], margins[:, first, second] = outputs, -outputs
        votes = (margins > 0).sum(axis=2, dtype=np.float32) - 1
        return np.asarray(votes + self.tie_break * np.tanh(margins.min(axis=2)))

    def scores(self, logits: Floats) -> Array:
        """(classes,) the log odds of each class against all others."""
        logits = self.sharpness * logits.astype(np.float64)
        odds, best = np.exp(logits - logits.max()), logits.argmax()
        rest = np.log(np.maximum(odds.sum() - odds, 1e-300)) + logits.max()
        rest[best] = np.logaddexp.reduce(np.delete(logits, best))
        # The squeeze keeps the order of hopeless classes, and keeps them above the floor score.
        squeezed = self.largest_score * np.tanh((logits - rest) / self.largest_score)
        return np.asarray(squeezed, np.float32)


class _ClassifierSpec(Spec):
    patches: Sequence[_AnyBankSpec] = Field(min_length=1)
    decision: Decision


class Classifier(Model):
    """C2 of the whole image, then a linear head."""

    def __init__(
        self, card: ModelCard, banks: Sequence[Bank[Any]], head: Linear, decision: Decision
    ) -> None:
        super().__init__(card)
        self.banks, self.head, self._decision = tuple(banks), head, decision
        is_dictionary = isinstance(banks[0], DictionaryBank)
        if len(banks) > 1 and any(isinstance(bank, DictionaryBank) for bank in banks):
            raise ValueError("the dictionary shares a classifier with no other bank")
        self.sees_colour, self.least_format = banks[0].sees_colour, 2 if is_dictionary else 1

    def search(self, pixels: Pixels, options: Options) -> ByLabel:
        whole = np.array([0, 0, *pixels.shape[1::-1]], np.float32)
        outputs = self.head(window_features(self.banks, self.banks[0].prepare(pixels), whole))
        scores = self._decision.scores(self._decision.logits(outputs, len(self.labels))[0])
        verdicts = zip(self.labels, scores, _LOGISTIC.confidences(scores), strict=True)
        return {
            label: Detections(presence=score, presence_confidence=confidence)
            for label, score, confidence in verdicts
            if not options.labels or label in options.labels
        }

    def explain(self, pixels: Pixels, label_id: int, box: Sequence[float]) -> Explanation:
        if not self._decision.pairwise:
            weights = self.head.weights[label_id]
        else:
            first, second = np.triu_indices(len(self.labels), 1)
            signs = (second == label_id).astype(np.float32) - (first == label_id)
            weights = signs @ self.head.weights / (len(self.labels) - 1)
        pyramid, window = self.banks[0].prepare(pixels), np.array(box, np.float32)
        features = window_features(self.banks, pyramid, window)[0]
        return explain_window(self.banks, pyramid, window, weights * (features - self.head.means))

    def state(self) -> State:
        arrays = self.head.arrays()
        for index, bank in enumerate(self.banks):
            arrays |= bank.arrays(f"{index}.")
        spec = _ClassifierSpec(patches=[bank.spec for bank in self.banks], decision=self._decision)
        return spec.model_dump(mode="json"), arrays

    @classmethod
    def from_state(cls, card: ModelCard, spec: dict[str, Any], arrays: Arrays) -> Self:
        checked, classes = _ClassifierSpec.model_validate(spec), len(card.labels)
        banks = [bank.load(arrays, f"{index}.") for index, bank in enumerate(checked.patches)]
        outputs = classes * (classes - 1) // 2 if checked.decision.pairwise else classes
        head = Linear.from_arrays(arrays, outputs, sum(bank.feature_count for bank in banks))
        return cls(card, banks, head, checked.decision)
