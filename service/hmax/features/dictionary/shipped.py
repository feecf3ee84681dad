"""The dictionary that comes with the package. `model_store/dictionary` is its recipe."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import safetensors.numpy

from hmax.features.dictionary.network import Layer, LayerSpec, layer_arrays, read_layers
from hmax.records import Spec

PATH = Path(__file__).with_name("dictionary.safetensors")


class DictionarySpec(Spec):
    """
    Attributes:
        credit: What it learned from. Every model that holds it says so too.
        deep: The maps at steps of 8, 16 and 32 pixels, on the way up.
        top: The last map, at a step of 8, into which those are merged.
    """

    credit: str
    layers: Sequence[LayerSpec]
    deep: tuple[int, int, int]
    top: int


class Dictionary(NamedTuple):
    spec: DictionarySpec
    layers: Sequence[Layer]

    def save(self, path: Path) -> None:
        metadata = {"dictionary": self.spec.model_dump_json()}
        safetensors.numpy.save_file(layer_arrays(self.layers, ""), path, metadata)


@cache
def load_dictionary() -> Dictionary:
    with safetensors.safe_open(PATH, "numpy") as file:
        spec = DictionarySpec.model_validate_json(file.metadata()["dictionary"])
    return Dictionary(spec, read_layers(spec.layers, safetensors.numpy.load_file(PATH), ""))
