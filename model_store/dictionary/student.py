"""The dictionary's layers with real weights, in PyTorch, and their export to fixed point."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hmax.features.dictionary.layers import overhang
from hmax.features.dictionary.network import COLOURS, PIXEL_UNIT, Layer, LayerSpec
from hmax.features.dictionary.quantise import PEAK, quantise
from model_store.dictionary.depthwise import Depthwise

Start = tuple[Tensor, Tensor]  # weights and biases

_LARGEST_POOL_WEIGHT = 3.99
_PIXEL_RANGE = 64  # grey levels to a real 1
UNIT = PEAK // 8  # of the maps of fixed-point layers that a student takes over


def as_input(images: Tensor) -> Tensor:
    """From uint8 (images, height, width, 3)."""
    return ((images.float() - 128) / _PIXEL_RANGE).permute(0, 3, 1, 2)


class _Weights(nn.Module):
    """A convolution whose weights are kept at one scale, so that one learning rate suits all."""

    def __init__(self, weights: Tensor, biases: Tensor) -> None:
        super().__init__()
        gain = weights.square().mean((1, 2, 3), keepdim=True).sqrt()
        self.gain = nn.Buffer(gain.clamp(min=float(gain.median()) / 10 or 0.05))
        self.shape, self.biases = nn.Parameter(weights / self.gain), nn.Parameter(biases.clone())

    @property
    def weights(self) -> Tensor:
        return self.shape * self.gain


class Student(nn.Module):
    """It computes what `hmax.features.dictionary.network.Network` does."""

    def __init__(self) -> None:
        super().__init__()
        self.specs: list[LayerSpec] = []
        self.channels = [COLOURS]
        self.learned = nn.ModuleDict()

    @classmethod
    def of(cls, layers: Sequence[Layer]) -> Self:
        """The same layers with real weights. A map's real 1 is their `UNIT`."""
        student = cls()
        for spec, weights, biases in layers:
            start, gain = 1, 2.0**-spec.shift
            if weights.size:
                is_match = spec.operation == "match"
                real = weights * gain * (1 if spec.source else PIXEL_UNIT * _PIXEL_RANGE / UNIT)
                real = real.reshape(spec.side, spec.side, -1, spec.channels).transpose(3, 2, 0, 1)
                offsets = (biases * gain - 0.5 if is_match else biases * gain * 2**15) / UNIT
                start = torch.tensor(real).float().contiguous(), torch.tensor(offsets).float()
            student.add(start=start, **spec.model_dump())
        return student

    def add(self, operation: str, start: Start | float = 1, **fields: Any) -> int:
        """Add a layer, by default on the last map, and give the number of its map.

        `start` is its weights and biases, or a factor on random weights.
        """
        source = fields.setdefault("source", len(self.specs))
        fields.setdefault("channels", self.channels[source])
        spec = LayerSpec(operation=operation, **fields)
        if operation in ("match", "weighted_pool"):
            if not isinstance(start, tuple):
                inputs = self.channels[source] if operation == "match" else 1
                weights = torch.randn(spec.channels, inputs, spec.side, spec.side)
                gain = start * ((1 + spec.rectified) / weights[0].numel()) ** 0.5
                start = weights * gain, torch.zeros(spec.channels)
            self.learned[str(len(self.specs))] = _Weights(*start)
        self.specs.append(spec)
        self.channels.append(spec.channels)
        return len(self.specs)

    def replace(self, index: int, start: Start) -> None:
        """A layer's weights and biases, by those of any number of channels."""
        weights, biases = start
        self.learned[str(index)] = _Weights(weights.contiguous(), biases)
        self.specs[index] = self.specs[index].model_copy(update={"channels": len(biases)})
        self.channels[index + 1] = len(biases)

    def forward(self, maps: dict[int, Tensor], last: int | None = None) -> dict[int, Tensor]:
        """The given maps, such as {0: `as_input`}, and those after them up to `last`."""
        maps = dict(maps)
        for index in range(max(maps), last or len(self.specs)):
            spec = self.specs[index]
            source = maps[spec.source]
            if spec.operation == "max_pool":
                result = functional.max_pool2d(source, 2)
            elif spec.operation == "enlarge":
                result = functional.interpolate(source, scale_factor=2)
            elif spec.operation == "weighted_pool":
                own = self.learned[str(index)]
                result = Depthwise.apply(source, own.weights, own.biases, spec.step)
            else:
                own, lead = self.learned[str(index)], overhang(spec.side, spec.step)
                result = functional.conv2d(source, own.weights, own.biases, spec.step, lead)
            result = result + maps[spec.adds] if spec.adds else result
            maps[index + 1] = result.relu_() if spec.rectified else result
        return maps

    def forget(self) -> None:
        """Replace all weights by random ones."""
        for index, own in self.learned.items():
            spec = self.specs[int(index)]
            own.shape.data.normal_()
            own.biases.data.zero_()
            gain = ((1 + spec.rectified) / own.shape[0].numel()) ** 0.5
            own.gain[:] = gain * (0.5 if spec.adds else 1)

    @torch.no_grad()
    def export(
        self, batches: Iterable[Tensor], fixed: Mapping[int, np.ndarray] = {}
    ) -> tuple[list[Layer], list[np.ndarray]]:
        """The layers in fixed point, and each map's units.

        Those that are not `fixed` are scaled to the values that these images give.
        """
        peaks = [np.zeros(channels) for channels in self.channels]
        for images in batches:
            for index, values in self({0: as_input(images)}).items():
                peaks[index] = np.maximum(peaks[index], values.abs().amax((0, 2, 3)).numpy())
        # Maps that are added or copied to each other share their units.
        groups = list(range(len(peaks)))
        for index, spec in enumerate(self.specs):
            copies = spec.operation in ("max_pool", "enlarge")
            groups[index + 1] = groups[spec.source if copies else spec.adds or index + 1]
        units = []
        for group in groups:
            peak = np.max([peaks[at] for at, other in enumerate(groups) if other == group], axis=0)
            units.append(PEAK / np.maximum(peak, peak.mean() / 2))
        units[0] = np.full(COLOURS, PIXEL_UNIT * _PIXEL_RANGE)
        units = [fixed.get(index, own) for index, own in enumerate(units)]
        for index, spec in enumerate(self.specs):
            if spec.operation == "weighted_pool":  # one large weight would coarsen all channels
                largest = self.learned[str(index)].weights.abs().amax((1, 2, 3)).numpy()
                room = _LARGEST_POOL_WEIGHT * units[spec.source] / largest.clip(1e-6)
                units[index + 1] = np.minimum(units[index + 1], room)
        layers = []
        for index, spec in enumerate(self.specs):
            if str(index) not in self.learned:
                layers.append(Layer(spec))
                continue
            own = self.learned[str(index)]
            weights = own.weights.permute(2, 3, 1, 0).reshape(-1, spec.channels).numpy()
            layers.append(
                quantise(spec, weights, own.biases.numpy(), units[spec.source], units[index + 1])
            )
        return layers, units
