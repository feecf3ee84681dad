"""A model's explanation of one box, small enough to send and to draw."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import ConfigDict, Field, field_validator

from hmax.errors import OptionError
from hmax.models.base import Model
from hmax.records import Record
from hmax.results import Box, read_corners
from hmax.server.schemas import Corners, CornersText, ModelName
from hmax.types import Array, Pixels

_MOST_CELLS_A_SIDE = 200
_MOST_MATCHES = 32

Grid = Annotated[
    list[list[list[int]]],
    Field(description="Rows, columns and orientations of energy, from 0 to 255."),
]


class ExplainQuery(Record):
    model_config = ConfigDict(extra="forbid")

    model: ModelName = None
    label: str = Field(description="The detection's label.", examples=["car"])
    box: Annotated[Corners, CornersText] = Field(description="Its x_min,y_min,x_max,y_max.")

    @field_validator("box", mode="before")
    @classmethod
    def _read_box(cls, value: Any) -> Corners:
        return read_corners(value, "box")


class PrototypeMatch(Record):
    """One prototype, where it fitted the detection best."""

    box: Box
    contribution: float = Field(description="What it added to the detection's score.")
    pattern: Grid


class Explained(Record):
    """C1 at the scale of one detection, and the prototypes that carried it."""

    model: str
    model_version: str
    angles: list[float] = Field(
        description="The direction of each orientation's edge, in radians from x towards y."
    )
    cell: float = Field(description="The side of a cell of `orientations`, in image pixels.")
    origin: list[float] = Field(description="x and y of the first cell's top left corner.")
    orientations: Grid
    matches: list[PrototypeMatch] = Field(description="The largest contribution first.")


def explain_box(model: Model, pixels: Pixels, query: ExplainQuery) -> Explained:
    if query.label not in model.labels:
        raise OptionError(f"label must be one of {', '.join(model.labels)}.")
    height, width = pixels.shape[:2]
    x_min, y_min, x_max, y_max = np.clip(query.box, 0, (width, height, width, height)).tolist()
    if min(x_max - x_min, y_max - y_min) < 1:
        raise OptionError(f"box covers no pixel of the image, which is {width}×{height} pixels.")
    why = model.explain(pixels, model.labels.index(query.label), (x_min, y_min, x_max, y_max))
    step = max(1, math.ceil(max(why.orientations.shape[:2]) / _MOST_CELLS_A_SIDE))
    best = sorted(why.matches, key=lambda match: -match.contribution)[:_MOST_MATCHES]
    return Explained(
        model=model.name,
        model_version=model.version,
        angles=list(why.angles),
        cell=why.cell * step,
        origin=list(why.origin),
        orientations=_to_bytes(_pooled(why.orientations, step)),
        matches=[
            PrototypeMatch(
                box=Box(**dict(zip(Box.model_fields, np.round(match.box, 2), strict=True))),
                contribution=round(match.contribution, 4),
                pattern=_to_bytes(match.pattern),
            )
            for match in best
        ],
    )


def _pooled(grid: Array, step: int) -> Array:
    """The maximum over blocks of step × step cells, as C1 itself pools."""
    if step > 1:
        for axis in (0, 1):
            grid = np.maximum.reduceat(grid, range(0, grid.shape[axis], step), axis)
    return grid


def _to_bytes(grid: Array) -> Any:
    return np.rint(grid.clip(0) * (255 / grid.max(initial=1e-6))).astype(np.uint8).tolist()
