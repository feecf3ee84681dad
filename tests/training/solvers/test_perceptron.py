import numpy as np

from hmax.training.solvers.perceptron import Block, Perceptron


def test_it_learns_what_no_linear_model_can_and_its_layers_give_the_same():
    rng = np.random.default_rng(0)
    features = rng.normal(3000, [100] * 8 + [900] * 5, (3000, 13)).astype(np.int16)
    targets = np.sign((features[:, :1] - 3000.0) * (features[:, 9:10] - 3000)).astype(np.float32)
    blocks = [Block(cells=2, inputs=4, outputs=16), Block(cells=1, inputs=5, outputs=16)]
    perceptron = Perceptron(blocks, 32, np.zeros(1, np.float32), features, rng)
    perceptron.fit(
        features,
        rng.integers(2500, size=(600, 64)),
        lambda outputs, batch: (outputs - targets[batch]) / 64,
        rng,
        rate=0.01,
        decay=0.1,
        dropout=0.05,
    )
    outputs = perceptron.responses(features[2500:])[-1]
    assert np.mean(np.sign(outputs) == targets[2500:]) > 0.92

    def apply(layer, values):
        return values @ layer.weights + layer.biases

    shared, own, hidden, last = perceptron.layers()
    parts = zip((shared, shared, own), np.split(features[2500:], [4, 8], axis=1), strict=True)
    first = np.hstack([apply(*part) for part in parts]).clip(0)
    np.testing.assert_allclose(apply(last, apply(hidden, first).clip(0)), outputs, atol=1e-3)
