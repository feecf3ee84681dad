import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hmax.features.hog.backprop import conv3x3_relu_backward, max_pool_backward
from hmax.features.hog.layers import conv3x3_relu, forward, max_pool, patches_of, s3_cells

seeded = settings(max_examples=10, derandomize=True, deadline=None)
seeds, cells = st.integers(0, 1000), st.integers(4, 13)


def random(rng, *shape):
    return rng.normal(0, 1, shape).astype(np.float32)


def slow_match(maps, codebook):
    out = np.empty((len(maps), maps.shape[1] - 2, maps.shape[2] - 2, codebook.shape[1]))
    for index, y, x in np.ndindex(out.shape[:3]):
        patch = maps[index, y : y + 3, x : x + 3].ravel().astype(float)
        out[index, y, x] = np.maximum(patch @ codebook[:-1] + codebook[-1], 0)
    return out


def slow_pool(maps):
    return np.max([maps[:, y::2, x::2] for y in (0, 1) for x in (0, 1)], axis=0)


@seeded
@given(seeds, cells, cells, st.sampled_from([16, 32]), st.sampled_from([32, 96]))
def test_convolution_is_a_rectified_dot_product(seed, rows, columns, channels, prototypes):
    rng = np.random.default_rng(seed)
    maps, codebook = (
        random(rng, 2, rows, columns, channels),
        random(rng, 9 * channels + 1, prototypes),
    )
    np.testing.assert_allclose(conv3x3_relu(maps, codebook), slow_match(maps, codebook), atol=1e-3)
    np.testing.assert_array_equal(patches_of(maps)[1, 1, 0], maps[1, 1:4, :3])


@seeded
@given(seeds, cells, cells)
def test_pool_is_the_largest_of_four(seed, rows, columns):
    maps = random(np.random.default_rng(seed), 3, 2 * rows, 2 * columns, 32)
    np.testing.assert_array_equal(max_pool(maps), slow_pool(maps))


@seeded
@given(seeds)
def test_gradients_equal_finite_differences(seed):
    rng = np.random.default_rng(seed)
    c1, books = random(rng, 2, 10, 12, 16), [random(rng, 145, 32), random(rng, 289, 64)]
    s2, c2, s3 = forward(c1, *books)
    assert s3.shape == (2, s3_cells(10), s3_cells(12), 64)
    by_s3 = random(rng, *s3.shape)
    by_s2 = max_pool_backward(s2, c2, conv3x3_relu_backward(books[1], s3, by_s3))
    gradient = conv3x3_relu_backward(books[0], s2, by_s2)

    def loss(maps):
        return (slow_match(slow_pool(slow_match(maps, books[0])), books[1]) * by_s3).sum()

    nudge = rng.normal(0, 1e-8, c1.shape)
    np.testing.assert_allclose((gradient * nudge).sum(), loss(c1 + nudge) - loss(c1), rtol=2e-3)
