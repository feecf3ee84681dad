"""A stack of fixed-point layers: its spec, its arrays, and running it on images."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np
from pydantic import Field

from hmax.features.dictionary.layers import (
    GROUP,
    LOWEST,
    Biases,
    Map,
    enlarge,
    gather_patches,
    match,
    max_pool,
    pack_prototypes,
    weighted_pool,
)
from hmax.kernels.jit import inline, kernel
from hmax.records import Spec
from hmax.types import Arrays, Integers, Pixels

COLOURS = 3
PIXEL_UNIT = 64  # the first map is (pixel − 128) × this

Operation = Literal["match", "weighted_pool", "max_pool", "enlarge"]
_MATCH, _WEIGHTED_POOL, _MAX_POOL, _ENLARGE = range(4)
_CELLS_AT_ONCE = 48
_MOST_A_PIXEL = 128  # values of one map, which bounds the memory


class LayerSpec(Spec):
    """Maps are numbered from 0, the image. Layer n writes map n + 1."""

    operation: Operation
    source: int = Field(ge=0)
    channels: int = Field(gt=0, le=1 << 16, multiple_of=GROUP)
    side: int = Field(default=1, ge=1, le=9)
    step: Literal[1, 2, 4] = 1
    rectified: bool = False
    adds: int | None = Field(default=None, ge=1, description="A map added to a match.")
    shift: int = Field(default=0, ge=0, le=15, description="The weights' binary places.")


class Layer(NamedTuple):
    """
    Attributes:
        weights: (side · side · inputs, channels) of a match, and (side · side, channels) of a
            weighted pool. The other operations have none.
    """

    spec: LayerSpec
    weights: Map = np.empty((0, 0), np.int16)
    biases: Biases = np.empty(0, np.int32)


class Network:
    """Layers, and the maps that are wanted of them. It runs only the layers that those need."""

    def __init__(self, layers: Sequence[Layer], outputs: Sequence[int]) -> None:
        self.layers, self.outputs = tuple(layers), tuple(outputs)
        self.channels = [COLOURS, *(layer.spec.channels for layer in layers)]
        self.octaves = _checked_octaves(self.layers, self.channels)
        if not all(0 < output <= len(layers) for output in outputs):
            raise ValueError("an output is not one of the maps")
        self._program = self._compile()

    def run(self, images: Pixels) -> list[Map]:
        """Each output (images, rows, columns, channels), of grey or RGB images of one size."""
        count, height, width = images.shape[:3]
        pixels = np.ascontiguousarray(images).reshape(count, height, width, -1)
        memory, places = _run(pixels, *self._program)
        maps = []
        for output in self.outputs:
            cell = 1 << self.octaves[output]
            shape = count, -(-height // cell), -(-width // cell), self.channels[output]
            maps.append(np.ndarray(shape, np.int16, memory, 2 * places[output]))
        return maps

    def _compile(self) -> tuple[Integers, Integers, Map, Biases]:
        """Flat tables for the kernel. Maps that are never needed together share memory."""
        last_read = dict.fromkeys(self.outputs, len(self.layers) + 1)
        for index in reversed(range(len(self.layers))):
            if index + 1 in last_read:
                spec = self.layers[index].spec
                last_read = (
                    dict.fromkeys([spec.source, spec.adds or spec.source], index) | last_read
                )
        slots, holders = np.full(len(self.channels), -1), [0]
        slots[0] = 0
        steps, weights, biases = [], list[Map](), list[Biases]()
        for index, (spec, values, offsets) in enumerate(self.layers):
            if index + 1 not in last_read:
                continue
            free = [slot for slot, held in enumerate(holders) if last_read[held] < index]
            slots[index + 1] = slot = free[0] if free else len(holders)
            holders[slot : slot + 1] = [index + 1]
            starts = sum(map(len, weights)), sum(map(len, biases))
            operation, floor = (
                get_args(Operation).index(spec.operation),
                LOWEST * (not spec.rectified),
            )
            maps = spec.source, spec.adds or 0, index + 1
            steps.append((operation, *maps, spec.side, spec.step, spec.shift, floor, *starts))
            if spec.operation == "match":
                weights.append(pack_prototypes(values))
                biases.append(offsets)
            else:
                weights += [offsets.astype(np.int16), values.ravel()]
        table = np.column_stack([self.octaves, self.channels, slots])
        joined = np.concatenate(weights)
        aligned = _aligned_empty.py_func(len(joined))  # type: ignore[attr-defined]
        aligned[:] = joined
        return np.array(steps), table, aligned, np.concatenate(biases)


def layer_arrays(layers: Sequence[Layer], prefix: str) -> Arrays:
    return {
        f"{prefix}{index}.{name}": np.ascontiguousarray(array)
        for index, layer in enumerate(layers)
        for name, array in (("weights", layer.weights), ("biases", layer.biases))
        if array.size
    }


def read_layers(specs: Sequence[LayerSpec], arrays: Arrays, prefix: str) -> list[Layer]:
    """The inverse of `layer_arrays`."""
    return [
        Layer(spec, arrays[f"{prefix}{index}.weights"], arrays[f"{prefix}{index}.biases"])
        if spec.operation in ("match", "weighted_pool")
        else Layer(spec)
        for index, spec in enumerate(specs)
    ]


def _checked_octaves(layers: Sequence[Layer], channels: Sequence[int]) -> list[int]:
    """How often each map has been halved. Kernels check no bounds, so all shapes must agree."""
    octaves = [0]
    for index, (spec, weights, biases) in enumerate(layers):
        if max(spec.source, spec.adds or 0) > index:
            raise ValueError(f"layer {index} reads a later map")
        inputs, is_match = channels[spec.source], spec.operation == "match"
        change = {"enlarge": -1, "max_pool": 1}.get(spec.operation, spec.step // 2)
        octaves.append(octaves[spec.source] + change)
        rows = spec.side**2 * (inputs if is_match else 1)
        fits = 0 <= octaves[-1] <= 8 and (rows % 2 == 0 if is_match else inputs == spec.channels)
        fits &= spec.side >= spec.step and spec.channels <= _MOST_A_PIXEL * 4 ** octaves[-1]
        if spec.adds:
            fits &= is_match
            fits &= (octaves[spec.adds], channels[spec.adds]) == (octaves[-1], spec.channels)
        if is_match or spec.operation == "weighted_pool":
            fits &= (weights.shape, weights.dtype) == ((rows, spec.channels), np.dtype(np.int16))
            fits &= (biases.shape, biases.dtype) == ((spec.channels,), np.dtype(np.int32))
        if not fits:
            raise ValueError(f"layer {index} does not fit its input or its arrays")
    return octaves


@inline
def _aligned_empty(size: int) -> Map:
    """It starts on a cache line, and has a vector to spare."""
    spare = np.empty(size + 2 * GROUP, np.int16)
    start = (GROUP - np.int64(spare.ctypes.data) // 2 % GROUP) % GROUP
    return spare[start : start + size]


@kernel
def _run(
    images: Pixels, steps: Integers, table: Integers, weights: Map, biases: Biases
) -> tuple[Map, Integers]:
    """The memory that holds the maps, and where each starts in it."""
    count, height, width, _ = images.shape
    shapes, lengths = np.empty((len(table), 3), np.int64), np.empty(len(table), np.int64)
    starts = np.zeros(len(table) + 1, np.int64)  # of the slots
    for index in range(len(table)):
        cell, channels, slot = 1 << table[index, 0], table[index, 1], table[index, 2]
        rows, columns = -(-height // cell), -(-width // cell)
        shapes[index, 0], shapes[index, 1], shapes[index, 2] = rows, columns, channels
        lengths[index] = rows * columns * channels
        if slot >= 0:
            starts[slot + 1] = max(starts[slot + 1], -(-count * lengths[index] // GROUP) * GROUP)
    for slot in range(len(table)):
        starts[slot + 1] += starts[slot]
    memory, places = _aligned_empty(starts[-1]), np.empty(len(table), np.int64)
    for index in range(len(table)):
        places[index] = starts[max(table[index, 2], 0)]
    pixels = images.reshape(-1)
    if images.shape[3] == COLOURS:
        for at in range(len(pixels)):
            memory[at] = (np.int16(pixels[at]) - 128) * PIXEL_UNIT
    else:
        for at in range(len(pixels)):
            for colour in range(COLOURS):
                memory[COLOURS * at + colour] = (np.int16(pixels[at]) - 128) * PIXEL_UNIT

    for number in range(len(steps)):
        operation, read, adds, written, side, step, shift, floor, weight, bias = steps[number]
        shape = shapes[read, 0], shapes[read, 1], shapes[read, 2]
        rows, columns, channels = shapes[written, 0], shapes[written, 1], shapes[written, 2]
        inputs, own, offsets = (
            side * side * shape[2],
            weights[weight:],
            biases[bias : bias + channels],
        )
        source, out = memory[places[read] :], memory[places[written] :]
        added = memory[places[adds] :] if adds else memory[:0]
        if operation == _MATCH and side == step == 1:
            match(source, count * rows * columns, inputs, own, offsets, shift, floor, added, out)
            continue
        if operation == _MATCH:  # rows are matched together until they fill many blocks
            lines, length = -(-_CELLS_AT_ONCE // columns), columns * channels
            patches = _aligned_empty(lines * columns * inputs)
            for first in range(0, count * rows, lines):
                end = min(first + lines, count * rows)
                for line in range(first, end):
                    one, to = (
                        source[line // rows * lengths[read] :],
                        (line - first) * columns * inputs,
                    )
                    gather_patches(one, shape, side, step, line % rows, patches[to:])
                cells, part = (end - first) * columns, slice(first * length, end * length)
                match(patches, cells, inputs, own, offsets, shift, floor, added[part], out[part])
            continue
        for image in range(count):
            one, result = source[image * lengths[read] :], out[image * lengths[written] :]
            if operation == _WEIGHTED_POOL:
                weighted_pool(one, shape, side, step, own[channels:], own, shift, floor, result)
            elif operation == _MAX_POOL:
                max_pool(one, shape, result)
            else:
                enlarge(one, (rows, columns, channels), result)
    return memory, places
