"""Learning prototypes: clusters of whitened C1 patches, refined by gradient descent."""

import math

import numpy as np

from hmax.features.codebook import GROUP, POOL, SIDE, TAPS, describe, patches_of, project, s2_block
from hmax.features.jit import kernel
from hmax.features.lanes import LANES, Array, aligned, load, load_one, splat, store, zero_below
from hmax.features.pyramid import Integers
from hmax.features.templates import OUTPUTS
from hmax.training.cascade.examples import Examples

_PATCHES = 6000
_BATCH = 32
_RATE = 0.004
_HEAD_RATE = 0.001
_DECAY = 0.5
_DROPOUT = 0.5
_BOX_WEIGHT = 0.4
_UNITS = np.array([1, 0.2, 0.2, 0.2, 0.2], np.float32)
_THRESHOLD = 0.5


class Whitening:
    """Prototypes are learned in a space where the patches' values are uncorrelated."""

    def __init__(self, patches: Array) -> None:
        self.mean = patches.mean(axis=0)
        variances, axes = np.linalg.eigh(np.cov(patches.T))
        floor = 0.3 * variances.mean() + 1e-6
        self.matrix = ((axes / np.sqrt(variances + floor)) @ axes.T).astype(np.float32)

    def codebook(self, whitened: Array) -> Array:
        taps = self.matrix @ whitened[:TAPS]
        return aligned(np.vstack([taps, whitened[TAPS] - self.mean @ taps]))

    def pull_back(self, gradient: Array) -> Array:
        """From a gradient by the codebook to one by its whitened form."""
        taps = self.matrix @ (gradient[:TAPS] - np.outer(self.mean, gradient[TAPS]))
        return np.vstack([taps, gradient[TAPS]])


class Learner:
    """One label's verifier while it is being learned."""

    def __init__(self, pool: Examples, size: int, steps: int, rng: np.random.Generator) -> None:
        """Start from `size` clusters of the pool's patches, to be refined for `steps` in all."""
        patches = _sample_patches(pool, rng)
        self._whitening = Whitening(patches)
        centres = _cluster((patches - self._whitening.mean) @ self._whitening.matrix, size, rng)
        whitened = np.vstack([centres, np.full(size, -_THRESHOLD)]).astype(np.float32) * 0.25
        some = pool.c1(rng.integers(len(pool.maps), size=200))
        self._mean = describe(some, self._whitening.codebook(whitened)).mean(axis=0)
        self._prototypes = _Adam(whitened, _RATE)
        self._weights = _Adam(np.zeros((OUTPUTS, len(self._mean)), np.float32), _HEAD_RATE)
        self._biases = _Adam(np.zeros(OUTPUTS, np.float32), 10 * _HEAD_RATE)
        self._rng, self._steps, self._done = rng, steps, 0
        draws = rng.random(len(self._mean) * (_BATCH + 1), np.float32)
        self._dropout = (draws > _DROPOUT) / np.float32(1 - _DROPOUT)

    def parts(self) -> tuple[Array, Array, Array]:
        weights = aligned(self._weights.values * _UNITS[:, None])
        biases = self._biases.values * _UNITS - weights @ self._mean
        return self._whitening.codebook(self._prototypes.values), weights, biases

    def learn(self, pool: Examples, share: float) -> None:
        """Go on until this share of the steps is done."""
        while self._done < share * self._steps:
            self._done += 1
            gradients = self._gradients(pool, self._rng.integers(len(pool.maps), size=_BATCH))
            cooling = 0.5 + 0.5 * math.cos(math.pi * self._done / self._steps)
            for part, gradient in zip(
                (self._prototypes, self._weights, self._biases), gradients, strict=True
            ):
                part.step(gradient, self._done, min(self._done / 20, cooling))

    def _gradients(self, pool: Examples, chosen: Integers) -> tuple[Array, Array, Array]:
        maps, classes = pool.c1(chosen), pool.classes[chosen]
        codebook = self._whitening.codebook(self._prototypes.values)
        features = describe(maps, codebook)
        start = self._rng.integers(len(self._mean))
        mask = self._dropout[start : start + features.size].reshape(features.shape)
        inputs = (features - self._mean) * mask
        outputs = project(inputs, self._weights.values, self._biases.values)
        errors = np.empty_like(outputs)
        errors[:, 0] = -classes * np.clip(1 - classes * outputs[:, 0], 0, 1)
        misses = np.nan_to_num(outputs[:, 1:] - pool.offsets[chosen] / _UNITS[1:])
        errors[:, 1:] = _BOX_WEIGHT * misses.clip(-0.5, 0.5)
        by_features = (errors @ self._weights.values) * mask
        by_codebook = np.zeros_like(codebook)
        _accumulate(maps, codebook, features, by_features, errors, by_codebook)
        return self._whitening.pull_back(by_codebook), errors.T @ inputs, errors.sum(axis=0)


def _sample_patches(pool: Examples, rng: np.random.Generator) -> Array:
    """Mostly from objects, since it is their parts that the prototypes have to find."""
    odds = np.where(pool.classes > 0, 3.0, 1.0)
    maps = pool.c1(rng.choice(len(odds), _PATCHES // 20, p=odds / odds.sum()))
    every = patches_of(maps)
    index, y, x = (rng.integers(length, size=_PATCHES) for length in every.shape[:3])
    return every[index, y, x].reshape(_PATCHES, TAPS)


def _cluster(patches: Array, size: int, rng: np.random.Generator) -> Array:
    """Spherical k-means: (TAPS, size) unit vectors."""
    centres = rng.standard_normal((TAPS, size), np.float32)
    for _ in range(8):
        matches = patches @ centres
        centres = centres + patches.T @ (matches == matches.max(axis=1, keepdims=True))
        centres /= np.linalg.norm(centres, axis=0)
    return centres


class _Adam:
    def __init__(self, values: Array, rate: float) -> None:
        self.values, self.rate = values, rate
        self.moments = np.zeros((2, values.size), np.float32)

    def step(self, gradient: Array, number: int, pace: float) -> None:
        rate = self.rate * pace * math.sqrt(1 - 0.99**number) / (1 - 0.9**number)
        keep = 1 - self.rate * pace * _DECAY
        _adam(self.values.reshape(-1), gradient.reshape(-1), self.moments, rate, keep)


@kernel
def _adam(values: Array, gradient: Array, moments: Array, rate: float, keep: float) -> None:
    means, squares = moments[0], moments[1]
    for at in range(len(values)):
        means[at] += np.float32(0.1) * (gradient[at] - means[at] + np.float32(1e-20))
        squares[at] += np.float32(0.01) * (gradient[at] ** 2 - squares[at] + np.float32(1e-12))
        move = np.float32(rate) * means[at] / math.sqrt(squares[at])
        values[at] = np.float32(keep) * values[at] - move


@kernel
def _accumulate(
    maps: Array, codebook: Array, features: Array, by_features: Array, errors: Array, out: Array
) -> None:
    """Add the gradient by the codebook to `out`. Only the place that won a block has a part."""
    count, rows, columns = maps.shape[:3]
    prototypes, stride = codebook.shape[1], columns * LANES
    for index in range(count):
        if not errors[index].any():
            continue
        # A winner's S2 equals its C2, so multiplying by this leaves the gradient by the C2.
        peaks, ratios = features[index], np.empty(features.shape[1], np.float32)
        for at in range(len(ratios)):
            ratios[at] = by_features[index, at] / peaks[at] if peaks[at] > 1e-6 else np.float32(0)
        feature = 0
        for y in range(0, rows - SIDE, POOL):
            for x in range(0, columns - SIDE, POOL):
                at = (index * rows + y) * stride + x * LANES
                for first in range(0, prototypes, GROUP):
                    s2 = s2_block(maps, at, stride, codebook, first)
                    for half in range(2):
                        peak, ratio = load(peaks, feature) * splat(0.9999), load(ratios, feature)
                        a = zero_below(s2[4 * half], peak) * ratio
                        b = zero_below(s2[4 * half + 1], peak) * ratio
                        c = zero_below(s2[4 * half + 2], peak) * ratio
                        d = zero_below(s2[4 * half + 3], peak) * ratio
                        tap = first + half * LANES
                        for row in range(SIDE):
                            for cell in range(at + row * stride, at + row * stride + SIDE * LANES):
                                whole = load(out, tap) + a * load_one(maps, cell)
                                whole += b * load_one(maps, cell + LANES)
                                whole += c * load_one(maps, cell + stride)
                                store(out, tap, whole + d * load_one(maps, cell + stride + LANES))
                                tap += prototypes
                        store(out, tap, load(out, tap) + a + b + c + d)
                        feature += LANES
                feature += LANES
