"""The types that all folders share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Floats = NDArray[np.floating[Any]]
Boxes = NDArray[np.float32]  # (n, 4): x_min, y_min, x_max, y_max
Grey = NDArray[np.uint8]  # (height, width)
Pixels = NDArray[np.uint8]  # grey, or (height, width, 3) RGB
Indices = NDArray[np.intp]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

Arrays = dict[str, NDArray[Any]]  # those of a model file, by name

# Called with what is being done, and the share of the whole run that is complete.
Progress = Callable[[str, float], None]


def checked_array(arrays: Arrays, name: str, *shape: int) -> Array:
    """One of a model file's arrays, of this shape and finite. Kernels check no bounds."""
    array = arrays[name]
    if array.shape != shape or not array.size or not np.isfinite(array).all():
        raise ValueError(f"{name} is not {' × '.join(map(str, shape))} finite numbers")
    return np.asarray(array, np.float32)
