"""From a layer with real weights to one in fixed point."""

import math

import numpy as np

from hmax.features.dictionary.network import Layer, LayerSpec
from hmax.types import Floats

PEAK = 8192  # what a channel's largest known value becomes: a quarter of int16's range
_INT16, _INT32 = 2**15 - 1, 2**31 - 1


def quantise(
    spec: LayerSpec, weights: Floats, biases: Floats, input_units: Floats, output_units: Floats
) -> Layer:
    """Units are the integers for each real 1, by channel. Shapes are as in `Layer`."""
    is_match = spec.operation == "match"
    inputs = np.tile(input_units, spec.side**2)[:, None] if is_match else input_units
    scaled = weights.astype(float) * output_units / inputs
    room = _INT16 / max(np.abs(scaled).max(), 1e-9)
    if is_match:  # no input can then overflow a sum
        largest = _INT16 * np.abs(scaled).sum(axis=0) + np.abs(biases * output_units)
        room = min(room, 0.9 * _INT32 / max(largest.max(), 1e-9))
    shift = min(max(math.floor(math.log2(room)), 0), 15)
    # A match adds its bias before it shifts down, and a weighted pool before it shifts up.
    offsets = biases * output_units * 2.0 ** (shift if is_match else shift - 15)
    return Layer(
        spec.model_copy(update={"shift": shift}),
        np.rint(scaled * 2**shift).clip(-_INT16, _INT16).astype(np.int16),
        np.rint(offsets + is_match * 2**shift / 2).astype(np.int32),
    )
