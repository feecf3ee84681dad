"""These stages as the spec and arrays of a model file."""

from collections.abc import Sequence
from typing import Any

from hmax.features.dictionary.network import LayerSpec, Network, layer_arrays, read_layers
from hmax.models.base import State
from hmax.models.cascade.dictionary.proposals import BOX_OUTPUTS, CellProposer, CellSpec
from hmax.models.cascade.dictionary.verifier import CropSpec, CropVerifier
from hmax.records import Spec

_PREFIX = "layer"


class _StagesSpec(Spec):
    dictionary: str  # its credit
    colour: bool
    layers: Sequence[LayerSpec]  # the dictionary's, then the two heads'
    cells: CellSpec
    crops: CropSpec


def pack(proposer: CellProposer, verifiers: Sequence[Any]) -> State:
    layers = verifiers[0].network.layers
    spec = _StagesSpec(
        dictionary=proposer.credit,
        colour=proposer.sees_colour,
        layers=[layer.spec for layer in layers],
        cells=proposer.spec,
        crops=verifiers[0].spec,
    )
    return spec.model_dump(mode="json"), layer_arrays(layers, _PREFIX)


def unpack(state: State, labels: int) -> tuple[CellProposer, list[CropVerifier]]:
    """All labels share one verifier."""
    spec = _StagesSpec.model_validate(state[0])
    layers = read_layers(spec.layers, state[1], _PREFIX)
    cells, crops = Network(layers, [spec.cells.output]), Network(layers, [spec.crops.output])
    for network, step in ((cells, spec.cells.cell), (crops, spec.crops.side)):
        (output,) = network.outputs
        if 1 << network.octaves[output] != step or network.channels[output] < BOX_OUTPUTS + labels:
            raise ValueError(f"map {output} is not the output of a head for these labels")
    proposer = CellProposer(spec.cells, cells, labels, spec.colour, spec.dictionary)
    return proposer, [CropVerifier(spec.crops, crops, labels)] * labels
