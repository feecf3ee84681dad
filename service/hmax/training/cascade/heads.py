"""The two heads: their shapes, fitting them, and making them layers above the dictionary."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hmax.features.dictionary.layers import GROUP, Map
from hmax.features.dictionary.network import Layer, LayerSpec
from hmax.features.dictionary.quantise import PEAK, quantise
from hmax.features.dictionary.shipped import Dictionary
from hmax.models.cascade.dictionary.proposals import BOX_OUTPUTS, OUTPUT_UNIT
from hmax.training.cascade.losses import DELTA_UNITS, cell_gradient, crop_gradient
from hmax.training.cascade.rows import Rows
from hmax.training.solvers.perceptron import Block, Dense, Perceptron
from hmax.types import Array, Floats, Indices

LOGIT_A_SCORE = 3  # a head learns log odds, and a score is a margin, as an SVM's is

_OBJECT_CELLS, _BACKGROUND_CELLS, _CROPS = 128, 256, 128  # in a batch
_WIDTH = 128
_BACKGROUND_WEIGHT = 0.7
_SAMPLE = 1024  # rows, for the features' spread and the responses' range


def cell_maps(dictionary: Dictionary) -> list[int]:
    """What a cell's row is made of, finest first."""
    return [dictionary.spec.top, *dictionary.spec.deep]


def crop_rows(maps: Sequence[Map]) -> Map:
    """From the deep maps of some crops. The finest goes in patches of 2×2 cells."""
    fine, *coarse = maps
    count, rows, columns, channels = fine.shape
    patches = fine.reshape(count, rows // 2, 2, columns // 2, 2 * channels).transpose(0, 1, 3, 2, 4)
    return np.hstack([each.reshape(count, -1) for each in (patches, *coarse)])


class CellHead:
    """It gives each cell a score for each label, and a box."""

    def __init__(
        self, dictionary: Dictionary, rows: Rows, chosen: Indices, rng: np.random.Generator
    ) -> None:
        self._maps = cell_maps(dictionary)
        blocks = [Block(1, rows.features.shape[1], _WIDTH)]
        biases = np.repeat(np.array([0, -3], np.float32), [BOX_OUTPUTS, rows.scores.shape[1]])
        self._sample = rows.features[rng.choice(chosen, 4 * _SAMPLE)]
        self._perceptron = Perceptron(blocks, _WIDTH, biases, self._sample, rng)

    def fit(self, rows: Rows, chosen: Indices, steps: int, rng: np.random.Generator) -> None:
        is_object = ~np.isnan(rows.boxes[chosen, 0])
        objects, background = chosen[is_object], chosen[~is_object]
        if not (len(objects) and len(background)):
            return
        shares = rows.weights[objects].astype(float)
        batches = np.hstack(
            [
                rng.choice(objects, (steps, _OBJECT_CELLS), p=shares / shares.sum()),
                rng.choice(background, (steps, _BACKGROUND_CELLS)),
            ]
        )
        # The loss is a sum over all cells, for each unit of the objects' weight.
        scale = np.float32(_BACKGROUND_WEIGHT * len(background) / _BACKGROUND_CELLS / shares.sum())

        def gradient(outputs: Array, batch: Indices) -> Array:
            weights = rows.weights[batch] * scale
            weights[:_OBJECT_CELLS] = 1 / _OBJECT_CELLS
            return cell_gradient(
                outputs, rows.scores[batch], rows.boxes[batch[:_OBJECT_CELLS]], weights
            )

        self._perceptron.fit(
            rows.features, batches, gradient, rng, rate=4e-3, decay=0.1, dropout=0.1
        )

    def add_to(self, layers: list[Layer]) -> int:
        """Add its layers, and give the map of its outputs. Each map is matched at its own step."""
        first, hidden, last = self._perceptron.layers()
        first_unit, hidden_unit = _units(self._perceptron, self._sample)
        ends = np.cumsum([layers[at - 1].spec.channels for at in self._maps])[:-1]
        weights, means = np.split(first.weights, ends), np.split(self._sample.mean(axis=0), ends)
        # Each partial sum is centred, so that it stays within the range of the whole.
        biases = [-mean @ own for mean, own in zip(means, weights, strict=True)]
        biases[0] = first.biases - sum(biases[1:])
        total = None
        for index in reversed(range(len(self._maps))):
            if total and index:  # the last two maps have the same step
                spec = LayerSpec(operation="enlarge", source=total, channels=len(first.biases))
                layers.append(Layer(spec))
                total = len(layers)
            fields = {"source": self._maps[index], "adds": total, "rectified": index == 0}
            total = _add_match(
                layers, Dense(weights[index], biases[index]), 1, first_unit, **fields
            )
        top = _add_match(layers, hidden, first_unit, hidden_unit, source=total, rectified=True)
        return _add_outputs(layers, last, hidden_unit, np.ones(BOX_OUTPUTS), top)


class CropHead:
    """It gives a crop a score for each label, and the deltas from its box to the object."""

    def __init__(
        self, dictionary: Dictionary, rows: Rows, chosen: Indices, rng: np.random.Generator
    ) -> None:
        self._maps = dictionary.spec.deep
        fine, middle, coarse = (dictionary.layers[at - 1].spec.channels for at in self._maps)
        blocks = [Block(16, 4 * fine, 32), Block(16, middle, 32), Block(4, coarse, 128)]
        biases = np.repeat(np.array([0, -1.5], np.float32), [BOX_OUTPUTS, rows.scores.shape[1]])
        self._sample = rows.features[rng.choice(chosen, _SAMPLE // 2)]
        self._perceptron = Perceptron(blocks, _WIDTH, biases, self._sample, rng)

    def fit(self, rows: Rows, chosen: Indices, steps: int, rng: np.random.Generator) -> None:
        def gradient(outputs: Array, batch: Indices) -> Array:
            return crop_gradient(outputs, rows.scores[batch], rows.boxes[batch])

        batches = rng.choice(chosen, (steps, _CROPS))
        self._perceptron.fit(
            rows.features, batches, gradient, rng, rate=3e-3, decay=0.3, dropout=0.4
        )

    def add_to(self, layers: list[Layer]) -> int:
        """Add its layers, and give the map of its outputs."""
        *firsts, hidden, last = self._perceptron.layers()
        first_unit, hidden_unit = _units(self._perceptron, self._sample)
        blocks, total = self._perceptron.blocks, None
        ends = np.cumsum([block.cells * block.outputs for block in blocks])[:-1]
        parts = zip(self._maps, blocks, firsts, np.split(hidden.weights, ends), strict=True)
        for index, (source, block, first, weights) in enumerate(parts):
            side, is_last = 1 if index else 2, index == len(blocks) - 1
            fields = {"source": source, "side": side, "step": side, "rectified": True}
            matched = _add_match(layers, first, 1, first_unit, **fields)
            side, part = math.isqrt(block.cells), Dense(weights, hidden.biases * is_last)
            fields = {"source": matched, "side": side, "step": side, "rectified": is_last}
            total = _add_match(layers, part, first_unit, hidden_unit, adds=total, **fields)
        return _add_outputs(layers, last, hidden_unit, DELTA_UNITS, total)


def _units(perceptron: Perceptron, sample: Map) -> list[float]:
    """Of its first two layers. They leave room for partial sums, which are not yet rectified."""
    return [PEAK / 3 / max(float(each.max()), 1) for each in perceptron.responses(sample)[:2]]


def _add_match(
    layers: list[Layer], dense: Dense, input_unit: float, output_unit: float, **fields: Any
) -> int:
    spec = LayerSpec(operation="match", channels=len(dense.biases), **fields)
    inputs = np.full(len(dense.weights) // spec.side**2, input_unit)
    layers.append(quantise(spec, *dense, inputs, np.full(spec.channels, output_unit)))
    return len(layers)


def _add_outputs(
    layers: list[Layer], last: Dense, unit: float, box_units: Floats, source: int | None
) -> int:
    gains = np.append(box_units, np.full(len(last.biases) - BOX_OUTPUTS, 1 / LOGIT_A_SCORE))
    spare = 0, -len(gains) % GROUP
    padded = Dense(
        np.pad(last.weights * gains, [(0, 0), spare]), np.pad(last.biases * gains, spare)
    )
    return _add_match(layers, padded, unit, OUTPUT_UNIT, source=source)
