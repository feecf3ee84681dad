"""Bring pixels of any depth to 8 bits. Files rarely state their range, so the values decide."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SENSOR_BITS = (8, 10, 12, 14, 16)
_FLOAT_WHITES = (1.0, 255.0)
_OVERSHOOT = 0.1  # resampling pushes floats a little past black and white


def to_8_bits(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale boolean, integer or float pixels to 0..255."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "b":
        return pixels.astype(np.uint8) * np.uint8(255)
    if pixels.dtype.kind in "iu" and pixels.min() >= 0:
        used_bits = int(pixels.max()).bit_length()
        for bits in _SENSOR_BITS:
            if used_bits <= bits:
                shifted = np.empty(pixels.shape, np.uint8)
                np.right_shift(pixels, bits - 8, out=shifted, casting="unsafe")
                return shifted
    return _scale(pixels)


def _scale(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    values = pixels.astype(np.result_type(pixels, np.float32))
    finite = np.isfinite(values)
    low = float(values.min(where=finite, initial=0))
    high = float(values.max(where=finite, initial=low))
    for white in _FLOAT_WHITES:
        if low >= -_OVERSHOOT * high and white / 4 <= high <= (1 + _OVERSHOOT) * white:
            low, high = 0.0, white
            break
    np.nan_to_num(values, copy=False, nan=low, neginf=low, posinf=high)
    values /= (high - low) or 1.0
    values -= low / ((high - low) or 1.0)
    values *= 255
    return np.asarray(values.clip(0, 255, out=values).round(out=values), dtype=np.uint8)
