"""A perceptron of three layers on int16 features, fitted by backpropagation."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmax.kernels.jit import kernel
from hmax.threads import stop_if_abandoned
from hmax.training.solvers.adam import Adam
from hmax.types import Array, Indices

Features = NDArray[np.int16]

_LARGEST_GRADIENT = 2.0  # its length
_MASKS = 2048  # rows of dropout, of which each step takes a run


class Block(NamedTuple):
    """A run of features: `cells` of `inputs` each, which share the first layer's weights."""

    cells: int
    inputs: int
    outputs: int


class Dense(NamedTuple):
    weights: Array  # (inputs, outputs)
    biases: Array


class Perceptron:
    """Each block is standardised and matched, then all go through a hidden and a linear layer."""

    def __init__(
        self,
        blocks: Sequence[Block],
        hidden: int,
        biases: Array,
        sample: Features,
        rng: np.random.Generator,
    ) -> None:
        """`biases` start the outputs, and `sample` has rows like those that it will learn."""
        self.blocks = blocks
        self._starts = np.cumsum([0, *(block.cells * block.inputs for block in blocks)]).tolist()
        self._means, self._gains = [], []
        for block, start in zip(blocks, self._starts, strict=False):
            values = sample[:, start : start + block.cells * block.inputs].reshape(-1, block.inputs)
            spreads = values.std(axis=0, dtype=np.float32)
            self._means.append(values.mean(axis=0, dtype=np.float32))
            self._gains.append(1 / (spreads + 0.3 * np.median(spreads) + np.float32(1)))
        self._width = sum(block.cells * block.outputs for block in blocks)
        self._shapes = [block[1:] for block in blocks] + [
            (self._width, hidden),
            (hidden, len(biases)),
        ]
        self.values = np.zeros(
            sum((rows + 1) * columns for rows, columns in self._shapes), np.float32
        )
        for weights, _ in (layers := self._layers(self.values)):
            weights[...] = rng.uniform(-1, 1, weights.shape) / np.sqrt(len(weights))
        layers[-1].weights[...] *= 0.1
        layers[-1].biases[...] = biases

    def fit(
        self,
        features: Features,
        batches: Indices,
        gradient: Callable[[Array, Indices], Array],
        rng: np.random.Generator,
        *,
        rate: float,
        decay: float,
        dropout: float,
    ) -> None:
        """A step of Adam for each row of `batches`. `gradient` is the loss's, by the outputs."""
        adam, slopes = Adam(self.values, rate, decay), np.empty_like(self.values)
        self.values = adam.values
        layers, by_layers = self._layers(self.values), self._layers(slopes)
        masks = np.float32(1 / (1 - dropout)) * (
            rng.random((_MASKS, self._width), np.float32) >= dropout
        )
        for step, batch in enumerate(batches):
            stop_if_abandoned()
            mask = masks[rng.integers(_MASKS - len(batch)) :][: len(batch)]
            inputs, first, hidden, outputs = self._forward(features, batch, layers, mask)
            by_output = gradient(outputs, batch)
            for layer, by_layer, below in zip(
                layers[:-3:-1], by_layers[:-3:-1], (hidden, first), strict=True
            ):
                _by_weights(below, by_output, by_layer)
                by_output = by_output @ layer.weights.T
                by_output *= below > 0
            by_output *= mask
            start = 0
            for block, below, by_layer in zip(self.blocks, inputs, by_layers, strict=False):
                own = by_output[:, start : (start := start + block.cells * block.outputs)]
                _by_weights(below, own.reshape(-1, block.outputs), by_layer)
            slopes *= min(1, _LARGEST_GRADIENT / max(float(np.sqrt(slopes @ slopes)), 1e-9))
            adam.step(slopes, min((step + 1) / 20, 1 - step / len(batches)))

    def responses(self, features: Features) -> tuple[Array, Array, Array]:
        """Of the first layer, the hidden one and the last."""
        layers, rows = self._layers(self.values), np.arange(len(features))
        return self._forward(features, rows, layers, np.ones(1, np.float32))[1:]

    def layers(self) -> list[Dense]:
        """The blocks', on the features as they come, then the hidden and the last."""
        layers = self._layers(self.values)
        for index, (means, gains) in enumerate(zip(self._means, self._gains, strict=True)):
            weights = layers[index].weights * gains[:, None]
            layers[index] = Dense(weights, layers[index].biases - means @ weights)
        return layers

    def _layers(self, flat: Array) -> list[Dense]:
        layers, start = [], 0
        for rows, columns in self._shapes:
            own = flat[start : (start := start + (rows + 1) * columns)].reshape(-1, columns)
            layers.append(Dense(own[:-1], own[-1]))
        return layers

    def _forward(
        self, features: Features, rows: Indices, layers: Sequence[Dense], mask: Array
    ) -> tuple[list[Array], Array, Array, Array]:
        inputs = [
            _standardised(features, rows, start, block.cells, means, gains)
            for block, start, means, gains in zip(
                self.blocks, self._starts, self._means, self._gains, strict=False
            )
        ]
        matched = (
            _rectified(*pair).reshape(len(rows), -1) for pair in zip(inputs, layers, strict=False)
        )
        first = np.hstack(list(matched))
        first *= mask
        hidden = _rectified(first, layers[-2])
        return inputs, first, hidden, hidden @ layers[-1].weights + layers[-1].biases


def _rectified(inputs: Array, layer: Dense) -> Array:
    outputs: Array = inputs @ layer.weights
    outputs += layer.biases
    np.maximum(outputs, 0, out=outputs)
    return outputs


def _by_weights(inputs: Array, by_outputs: Array, out: Dense) -> None:
    np.matmul(inputs.T, by_outputs, out=out.weights)
    by_outputs.sum(axis=0, out=out.biases)


@kernel
def _standardised(
    features: Features, rows: Indices, start: int, cells: int, means: Array, gains: Array
) -> Array:
    out = np.empty((len(rows) * cells, len(means)), np.float32)
    for index in range(len(rows)):
        for cell in range(cells):
            source, to = (
                features[rows[index], start + cell * len(means) :],
                out[index * cells + cell],
            )
            for at in range(len(means)):
                to[at] = (np.float32(source[at]) - means[at]) * gains[at]
    return out
