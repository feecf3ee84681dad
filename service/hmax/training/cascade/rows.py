"""What a head learns from: rows of the dictionary's features, with their targets."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmax.errors import DatasetError
from hmax.features.dictionary.layers import Map
from hmax.types import Array, Indices


class Rows(NamedTuple):
    """One for each cell or crop.

    Attributes:
        scores: (rows, labels) the targets, NaN for a label that may or may not be there.
        boxes: (rows, 4) the targets, NaN if there is no object to go to.
        weights: For how many of its kind a row was sampled.
        scenes: The number of the scene that each came from.
    """

    features: Map
    scores: NDArray[np.float16]
    boxes: Array
    weights: Array
    scenes: Indices


class Pool:
    """The newest rows, up to a number. Memory is taken as it fills."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._added = capacity, 0
        self._rows: Rows | None = None

    @property
    def rows(self) -> Rows:
        if not self._rows or not self._added:
            raise DatasetError("The boxes are too thin or too small to learn from.")
        return Rows(*(column[: self._added] for column in self._rows))  # type: ignore[arg-type]

    def add(self, rows: Rows) -> None:
        if self._rows is None:
            empty: list[Any] = [np.empty((self._capacity, *of.shape[1:]), of.dtype) for of in rows]
            self._rows = Rows(*empty)
        places = (self._added + np.arange(len(rows.scenes))) % self._capacity
        for index, new in enumerate(rows):
            self._rows[index][places] = np.asarray(new)
        self._added += len(places)
