"""A depthwise convolution whose backward pass is quick. PyTorch's takes most of a step on a CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hmax.kernels.jit import kernel
from hmax.types import Array


class Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor, weights: Tensor, biases: Tensor, step: int) -> Tensor:
        weights = weights.to(maps.dtype)
        context.save_for_backward(maps, weights)
        context.step, lead = step, weights.shape[-1] // 2
        return functional.conv2d(maps, weights, biases.to(maps.dtype), step, lead, 1, len(weights))

    @staticmethod
    def backward(context: Any, by_output: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        maps, weights = context.saved_tensors
        side, step = weights.shape[-1], context.step
        cells = (
            each.permute(0, 2, 3, 1).float().contiguous().numpy() for each in (maps, by_output)
        )
        by_weights, by_biases = map(torch.from_numpy, _gradients(*cells, side, step))
        spread = by_output
        if step > 1:
            spread = torch.zeros_like(maps)
            spread[:, :, ::step, ::step] = by_output
        by_maps = functional.conv2d(spread, weights.flip(2, 3), None, 1, side // 2, 1, len(weights))
        return by_maps, by_weights.permute(2, 0, 1)[:, None], by_biases, None


@kernel
def _gradients(maps: Array, by_output: Array, side: int, step: int) -> tuple[Array, Array]:
    _, rows, columns, channels = maps.shape
    by_weights, by_biases = (
        np.zeros((side, side, channels), np.float32),
        np.zeros(channels, np.float32),
    )
    for image, row, column in np.ndindex(by_output.shape[:3]):
        top, left = row * step - side // 2, column * step - side // 2
        for channel in range(channels):
            by_biases[channel] += by_output[image, row, column, channel]
        for y in range(max(-top, 0), min(rows - top, side)):
            for x in range(max(-left, 0), min(columns - left, side)):
                for channel in range(channels):
                    by_weights[y, x, channel] += (
                        by_output[image, row, column, channel]
                        * maps[image, top + y, left + x, channel]
                    )
    return by_weights, by_biases
