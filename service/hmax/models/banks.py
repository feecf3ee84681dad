"""Several banks that take one form of image, as one feature vector, for EBIM and the classifier."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from hmax.features.bank import Bank, Image
from hmax.features.explanation import Explanation, Match
from hmax.features.gabor.bank import GaborBankSpec
from hmax.features.hog.bank import HogBankSpec
from hmax.threads import parallel_map
from hmax.types import Array, Floats, Indices

BankSpec = Annotated[GaborBankSpec | HogBankSpec, Field(discriminator="engine")]

_MATCHES = 48


def window_features(banks: Sequence[Bank[Image]], pyramid: Image, window: Floats) -> Array:
    """(1, features) of each bank in turn."""
    return np.hstack(parallel_map(lambda bank: bank.features(pyramid, window[None]), banks))


def locate(
    banks: Sequence[Bank[Image]], pyramid: Image, window: Floats, features: Indices
) -> dict[int, Match]:
    """Where each of these `window_features` took its value."""
    matches: dict[int, Match] = {}
    first = 0
    for bank in banks:
        chosen = features[(first <= features) & (features < first + bank.feature_count)]
        matches |= zip(chosen.tolist(), bank.locate(pyramid, window, chosen - first), strict=True)
        first += bank.feature_count
    return matches


def explain_window(
    banks: Sequence[Bank[Image]], pyramid: Image, window: Floats, contributions: Array
) -> Explanation:
    """The matches of the features that add most. A feature with no match has NaN."""
    best = np.argsort(-contributions, kind="stable")[:_MATCHES]
    located = locate(banks, pyramid, window, best[~np.isnan(contributions[best])])
    matches = [
        replace(match, contribution=float(contributions[feature]))
        for feature, match in located.items()
    ]
    return banks[-1].explanation(pyramid, window, matches)
