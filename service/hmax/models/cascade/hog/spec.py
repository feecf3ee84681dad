"""These stages as the spec and arrays of a model file."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from hmax.features.hog.c1 import CHANNELS
from hmax.features.hog.layers import GROUP, POOL, SIDE, s3_cells
from hmax.kernels.simd import aligned
from hmax.models.base import State
from hmax.models.cascade.hog.proposals import ProposalFilter, ProposalSpec, TemplateProposer
from hmax.models.cascade.hog.templates import Templates
from hmax.models.cascade.hog.verifier import HogVerifier, RoiGrid, VerifierSpec
from hmax.models.heads import BOX_OUTPUTS
from hmax.records import Spec
from hmax.types import Array, checked_array

_Cells = Annotated[int, Field(ge=1, le=1000)]
_RoiCells = Annotated[int, Field(ge=10, le=1000, multiple_of=POOL)]
_Prototypes = Annotated[int, Field(gt=0, multiple_of=GROUP)]
_Side = Annotated[float, Field(ge=0.01, le=1000)]


class _TemplateSpec(Spec):
    label: int = Field(ge=0)
    grid: tuple[_Cells, _Cells]
    window: tuple[_Side, _Side]


class _LabelSpec(Spec):
    gate: ProposalFilter
    frame: tuple[_RoiCells, _RoiCells, Annotated[float, Field(ge=0, le=2)]]  # a `RoiGrid`
    prototypes: tuple[_Prototypes, _Prototypes]  # of S2 and of S3
    verifier: VerifierSpec = VerifierSpec()


class _StagesSpec(Spec):
    templates: list[_TemplateSpec] = Field(min_length=1)
    labels: list[_LabelSpec]
    proposals: ProposalSpec = ProposalSpec()


def pack(proposer: TemplateProposer, verifiers: Sequence[Any]) -> State:
    templates = proposer.templates
    shapes = proposer.label_ids.tolist(), templates.grids.tolist(), templates.windows.tolist()
    spec = _StagesSpec(
        templates=[
            _TemplateSpec(label=label, grid=grid, window=window)
            for label, grid, window in zip(*shapes, strict=True)
        ],
        labels=[
            _LabelSpec(
                gate=filter_,
                frame=verifier.grid,
                prototypes=(verifier.s2_codebook.shape[1], verifier.s3_codebook.shape[1]),
                verifier=verifier.spec,
            )
            for filter_, verifier in zip(proposer.filters, verifiers, strict=True)
        ],
        proposals=proposer.spec,
    )
    arrays = {"templates.weights": templates.weights, "templates.biases": templates.biases}
    for index, verifier in enumerate(verifiers):
        arrays |= {
            f"verifier{index}.s2_codebook": verifier.s2_codebook,
            f"verifier{index}.s3_codebook": verifier.s3_codebook,
            f"verifier{index}.weights": verifier.weights,
            f"verifier{index}.biases": verifier.biases,
        }
    return spec.model_dump(), arrays


def unpack(state: State) -> tuple[TemplateProposer, list[HogVerifier]]:
    spec, arrays = _StagesSpec.model_validate(state[0]), state[1]

    def load(name: str, *shape: int) -> Array:
        return aligned(checked_array(arrays, name, *shape))

    label_ids = np.array([template.label for template in spec.templates], np.int64)
    if set(label_ids.tolist()) != set(range(len(spec.labels))):
        raise ValueError("the templates do not match the labels")
    grids = np.array([template.grid for template in spec.templates], np.int64)
    templates = Templates(
        grids,
        np.array([template.window for template in spec.templates], np.float64),
        load("templates.weights", len(grids), BOX_OUTPUTS, grids.prod(axis=1).max() * CHANNELS),
        load("templates.biases", len(grids), BOX_OUTPUTS),
    )
    verifiers = []
    for index, label in enumerate(spec.labels):
        grid, (s2, s3) = RoiGrid(*label.frame), label.prototypes
        features = s3_cells(grid.rows) * s3_cells(grid.columns) * s3
        verifiers.append(
            HogVerifier(
                label.verifier,
                grid,
                load(f"verifier{index}.s2_codebook", SIDE * SIDE * CHANNELS + 1, s2),
                load(f"verifier{index}.s3_codebook", SIDE * SIDE * s2 + 1, s3),
                load(f"verifier{index}.weights", BOX_OUTPUTS, features),
                load(f"verifier{index}.biases", BOX_OUTPUTS),
            )
        )
    filters = tuple(label.gate for label in spec.labels)
    return TemplateProposer(spec.proposals, templates, label_ids, filters), verifiers
