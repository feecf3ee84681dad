"""The fixed-point layers against plain numpy, on sizes that fill no block or vector."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from hmax.features.dictionary.network import PIXEL_UNIT, Layer, LayerSpec, Network
from hmax.features.dictionary.quantise import quantise
from hmax.features.dictionary.shipped import PATH, load_dictionary
from tests import shapes


def patches(cells, side, step):
    """(rows, columns, side · side, channels)."""
    lead = (side - step + 1) // 2
    padded = np.pad(cells, [(lead, side), (lead, side), (0, 0)])
    rows, columns = (-(-length // step) for length in cells.shape[:2])
    windows = sliding_window_view(padded, (side, side), (0, 1))[::step, ::step][:rows, :columns]
    return windows.reshape(rows, columns, -1, side * side).swapaxes(2, 3)


def reference(layers, image):
    maps, shapes_by_octave, octaves = [(image.astype(np.int64) - 128) * PIXEL_UNIT], {}, [0]
    for spec, weights, biases in layers:
        cells, octave = maps[spec.source], octaves[spec.source]
        shapes_by_octave[octave] = cells.shape[:2]
        if spec.operation == "enlarge":
            rows, columns = shapes_by_octave[octave - 1]
            result, octave = cells.repeat(2, 0).repeat(2, 1)[:rows, :columns], octave - 1
        elif spec.operation == "max_pool":
            even = np.pad(cells, [(0, len(cells) % 2), (0, cells.shape[1] % 2), (0, 0)], "edge")
            result, octave = patches(even, 2, 2).max(axis=2), octave + 1
        else:
            under, octave = patches(cells, spec.side, spec.step), octave + spec.step // 2
            if spec.operation == "match":
                result = (under.reshape(*under.shape[:2], -1) @ weights + biases) >> spec.shift
            else:
                result = ((under * weights + 2**14 >> 15).sum(axis=2) + biases) << 15 - spec.shift
        result = result.clip(-32768, 32767) + (maps[spec.adds] if spec.adds else 0)
        maps.append(result.clip(0 if spec.rectified else -32768, 32767))
        octaves.append(octave)
    return maps


@pytest.mark.parametrize("size", [(1, 1), (5, 70), (67, 33), (64, 64), (97, 150)])
def test_every_map_of_the_dictionary_is_exact(size):
    layers = load_dictionary().layers
    images = np.array(
        [[shapes.texture(seed + colour, *size) for colour in range(3)] for seed in (0, 3)]
    )
    images = images.transpose(0, 2, 3, 1)
    every = Network(layers, range(1, len(layers) + 1)).run(images)
    (top,) = Network(layers, [len(layers)]).run(images)  # the others then share their memory
    for index, image in enumerate(images):
        expected = reference(layers, image)[1:]
        for maps, values in zip([*every, top], [*expected, expected[-1]], strict=True):
            np.testing.assert_array_equal(maps[index], values)


def random_match(rng, inputs, **fields):
    spec = LayerSpec(operation="match", channels=32, **fields)
    weights = rng.integers(-300, 300, (spec.side**2 * inputs, 32), dtype=np.int16)
    return Layer(spec, weights, rng.integers(-9999, 9999, 32, dtype=np.int32))


def test_wide_steps_add_a_map_and_saturate():
    rng = np.random.default_rng(0)
    layers = [
        random_match(rng, 3, source=0, side=2, shift=7),
        random_match(rng, 32, source=1, side=4, step=4, shift=12),
        random_match(rng, 3, source=0, side=6, step=4, shift=9, adds=2),
    ]
    image = rng.integers(256, size=(30, 41, 3), dtype=np.uint8)
    expected = reference(layers, image)[-1]
    assert 0 < (np.abs(expected) >= 32767).mean() < 0.9
    np.testing.assert_array_equal(Network(layers, [3]).run(image[None])[0][0], expected)


def test_a_grey_image_is_one_with_equal_colours():
    dictionary, grey = load_dictionary(), shapes.texture(0, 40, 50)
    network = Network(dictionary.layers, [dictionary.spec.top])
    np.testing.assert_array_equal(network.run(grey[None]), network.run(np.dstack([grey] * 3)[None]))


@pytest.mark.parametrize("operation", ["match", "weighted_pool"])
def test_quantising_keeps_a_layer_s_values(operation):
    rng = np.random.default_rng(1)
    first, image = random_match(rng, 3, source=0, side=2, shift=10), shapes.texture(0, 9, 11)
    spec = LayerSpec(operation=operation, source=1, channels=32, side=3)
    weights = rng.normal(0, 0.1, (9 * 32 if operation == "match" else 9, 32))
    biases, (before, after) = rng.normal(size=32), rng.uniform(500, 1500, (2, 32))
    layer = quantise(spec, weights, biases, before, after)
    (inputs,), (outputs,) = Network([first, layer], [1, 2]).run(image[None])
    under = patches(inputs / before, 3, 1)
    real = under.reshape(9, 11, -1) @ weights if operation == "match" else (under * weights).sum(2)
    np.testing.assert_allclose(outputs / after, real + biases, atol=0.02 * real.std())


@pytest.mark.parametrize(
    ("index", "change"),
    [
        (0, {"side": 5}),
        (0, {"source": 1}),
        (1, {"channels": 64}),
        (1, {"source": 0}),
        (1, {"operation": "enlarge", "source": 0}),
        (2, {"adds": 1}),
        (3, {"channels": 64}),
    ],
)
def test_layers_that_would_send_a_kernel_out_of_bounds_are_refused(index, change):
    layers = list(load_dictionary().layers)
    layers[index] = layers[index]._replace(spec=layers[index].spec.model_copy(update=change))
    with pytest.raises(ValueError, match=f"layer {index} "):
        Network(layers, [len(layers)])


def test_the_dictionary_is_under_4_megabytes():
    assert 1e6 < PATH.stat().st_size < 4e6
