"""What a model says about itself."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from hmax.models.registry import Kind
from hmax.records import Record
from hmax.results import PLAIN_THRESHOLD


class LabelValidation(Record):
    """How one label fared on images that were held out from training."""

    ap50: float = Field(description="A percentage.")
    interval: tuple[float, float] = Field(description="Where new photos of the kind should put it.")
    objects: int
    found: int = Field(description="At the label's threshold.")
    false_boxes: int
    taken_for: dict[str, int] = Field(description="Missed objects that got another label's box.")


class ModelCard(Record):
    """What a model finds, how it was made and how well it measured."""

    kind: Kind
    labels: tuple[str, ...] = Field(min_length=1)
    description: str = ""
    preset: str
    seed: int
    training_data: tuple[str, ...] = ()
    accuracy: dict[str, float] = Field(default_factory=dict)
    thresholds: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(
        default_factory=dict, description="Each label's `min_confidence`, if none is given."
    )
    validation: dict[str, LabelValidation] = Field(default_factory=dict)
    advice: str = Field(default="", description="What would improve the model.")

    def threshold(self, label: str, min_confidence: float | None = None) -> float:
        """The least confidence of a label's detections, with this option."""
        own = self.thresholds.get(label, PLAIN_THRESHOLD)
        return own if min_confidence is None else min_confidence

    @model_validator(mode="after")
    def _check_known(self) -> Self:
        if unknown := sorted({*self.thresholds, *self.validation}.difference(self.labels)):
            raise ValueError(f"The card has figures for {unknown[0]!r}, which is not a label.")
        return self

    @field_validator("labels")
    @classmethod
    def _check_distinct(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(labels)) < len(labels):
            raise ValueError("A model's labels must differ from each other.")
        return labels


class ModelInfo(ModelCard):
    """A model's card, with its name and version."""

    name: str
    version: str


class ModelList(Record):
    """The models that a server has."""

    default: str = Field(description="The model for requests that name none.")
    models: list[ModelInfo]
