"""A window's features from the dictionary: C2 of some of its maps, each pooled over a grid."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Literal

import numpy as np
from pydantic import Field

from hmax.features.bank import Bank
from hmax.features.dictionary.explanation import explanation_at, matches_in
from hmax.features.dictionary.network import Layer, LayerSpec, Network, layer_arrays, read_layers
from hmax.features.dictionary.quantise import PEAK
from hmax.features.dictionary.resampling import Octaves
from hmax.features.explanation import Explanation, Match
from hmax.records import Spec
from hmax.types import Array, Arrays, Floats, Indices, Pixels


class Pooling(Spec):
    """The mean of a map over each of `grid` × `grid` blocks, under a square root."""

    map: int
    grid: int = Field(ge=1)


class DictionaryBankSpec(Spec):
    engine: Literal["dictionary"] = "dictionary"
    dictionary: str  # its credit
    colour: bool
    mirror: bool = Field(description="Take the mean of the window and its mirror image.")
    side: int = Field(ge=32, le=1024, multiple_of=32, description="To which a window is resampled.")
    layers: Sequence[LayerSpec]
    poolings: Sequence[Pooling] = Field(min_length=1)

    def load(self, arrays: Arrays, prefix: str) -> "DictionaryBank":
        return DictionaryBank(self, read_layers(self.layers, arrays, prefix))


class DictionaryBank(Bank[Octaves]):
    spec: DictionaryBankSpec

    def __init__(self, spec: DictionaryBankSpec, layers: Sequence[Layer]) -> None:
        self.spec, self.sees_colour = spec, spec.colour
        self._network = network = Network(layers, [pooling.map for pooling in spec.poolings])
        if any(spec.side % (each.grid << network.octaves[each.map]) for each in spec.poolings):
            raise ValueError("a grid does not divide its map")
        counts = (each.grid**2 * network.channels[each.map] for each in spec.poolings)
        self.ends = list(accumulate(counts))  # of each pooling's features

    @property
    def feature_count(self) -> int:
        return self.ends[-1]

    def prepare(self, pixels: Pixels) -> Octaves:
        return Octaves(pixels)

    def features(self, pyramid: Octaves, windows: Floats) -> Array:
        return np.stack(
            [self._describe(pyramid.crop(window, self.spec.side)) for window in windows]
        )

    def locate(self, pyramid: Octaves, window: Floats, features: Indices) -> list[Match]:
        """The strongest cell of each feature's block."""
        maps, shares = self._network.run(pyramid.crop(window, self.spec.side)[None]), []
        for feature in features.tolist():
            index = int(np.searchsorted(self.ends, feature, "right"))
            (cells,), grid = maps[index], self.spec.poolings[index].grid
            within, block = feature - [0, *self.ends][index], len(cells) // grid
            *corner, channel = np.unravel_index(within, (grid, grid, cells.shape[2]))
            top, left = np.multiply(corner, block)
            best = cells[top : top + block, left : left + block, channel].argmax()
            y, x = np.add(divmod(best, block), (top, left))
            shares.append(np.array([x, y, x + 1, y + 1]) / len(cells))
        return matches_in(pyramid, window, shares, [0] * len(shares))

    def explanation(
        self, pyramid: Octaves, window: Floats, matches: Sequence[Match]
    ) -> Explanation:
        return explanation_at(pyramid, window, self.spec.side, matches)

    def arrays(self, prefix: str) -> Arrays:
        return layer_arrays(self._network.layers, prefix)

    def _describe(self, crop: Pixels) -> Array:
        views = np.stack([crop, crop[:, ::-1]] if self.spec.mirror else [crop])
        parts = []
        for maps, pooling in zip(self._network.run(views), self.spec.poolings, strict=True):
            grid, block = pooling.grid, maps.shape[1] // pooling.grid
            blocks = maps.reshape(len(maps), grid, block, grid, block, -1)
            parts.append(blocks.mean(axis=(0, 2, 4), dtype=np.float32).ravel() / PEAK)
        means = np.concatenate(parts)
        return np.asarray(np.sign(means) * np.sqrt(np.abs(means)))
