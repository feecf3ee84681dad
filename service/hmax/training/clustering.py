"""Prototypes as clusters of whitened patches."""

import numpy as np
import scipy.sparse

from hmax.features.lanes import Array

_FLOOR = 0.3  # of the mean variance; it keeps whitening from magnifying noise
_ROUNDS = 6


def whitening(patches: Array) -> Array:
    """The symmetric matrix under which the values of centred patches are nearly uncorrelated."""
    variances, axes = np.linalg.eigh(np.cov(patches.T))
    gains = 1 / np.sqrt(variances + _FLOOR * variances.mean() + 1e-6)
    return np.asarray((axes * gains) @ axes.T, np.float32)


def cluster(patches: Array, count: int, rng: np.random.Generator) -> Array:
    """Spherical k-means: (count, taps) unit vectors."""
    centres = patches[rng.integers(len(patches), size=count)]
    centres = centres + 1e-3 * rng.standard_normal(centres.shape, np.float32)
    ones, everyone = np.ones(len(patches), np.float32), np.arange(len(patches))
    for _ in range(_ROUNDS):
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
        nearest = (patches @ centres.T).argmax(axis=1)
        centres += scipy.sparse.csr_array((ones, (nearest, everyone)), (count, len(ones))) @ patches
    return np.asarray(centres / np.linalg.norm(centres, axis=1, keepdims=True))
