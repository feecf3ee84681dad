"""What a detection takes and gives: one shape for Python, the command line and HTTP."""

import math
from collections.abc import Collection, Iterable
from typing import Any, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from hmax.records import Record

PLAIN_THRESHOLD = 0.5  # the least confidence of a label that has no threshold of its own
MOST_DETECTIONS = 10_000  # unless `max_detections` asks for more
LARGEST_SIZE = 10**9

_EXAMPLE: dict[str, Any] = {
    "model": "uiuc-car",
    "model_version": "3fa91c07",
    "width": 210,
    "height": 115,
    "elapsed_ms": 1.4,
    "detections": [
        {
            "label": "car",
            "confidence": 0.98,
            "score": 1.73,
            "box": {"x_min": 26.0, "y_min": 48.0, "x_max": 126.0, "y_max": 88.0},
        }
    ],
    "truncated": False,
    "labels": [{"label": "car", "confidence": 0.98, "score": 1.73}],
}


def read_corners(value: Any, name: str) -> tuple[float, float, float, float]:
    """A box from four numbers or from `x_min,y_min,x_max,y_max`. `name` is for the errors."""
    try:
        text = value if isinstance(value, str) else ",".join(map(str, value))
        x_min, y_min, x_max, y_max = map(float, text.split(","))
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be four numbers: x_min,y_min,x_max,y_max.") from None
    if not all(map(math.isfinite, (x_min, y_min, x_max, y_max))):
        raise ValueError(f"{name} must be finite numbers.")
    if x_min >= x_max or y_min >= y_max:
        raise ValueError(f"{name} is empty or reversed: the order is x_min,y_min,x_max,y_max.")
    return x_min, y_min, x_max, y_max


def split_labels(texts: Iterable[str], known: Collection[str]) -> list[str]:
    """Each label once, from texts that may list several. A known label may itself hold a comma."""
    lists = ([text] if text in known else map(str.strip, text.split(",")) for text in texts)
    return list(dict.fromkeys(label for labels in lists for label in labels))


class Box(Record):
    """Pixels of the upright image, from its top left corner."""

    x_min: float
    y_min: float
    x_max: float
    y_max: float

    @property
    def xyxy(self) -> tuple[float, float, float, float]:
        return self.x_min, self.y_min, self.x_max, self.y_max


class LabelScore(Record):
    """How strongly a label is present."""

    label: str
    confidence: float = Field(description="Calibrated, from 0 to 1; rises with the score.")
    score: float = Field(description="The margin; comparable across images within a label.")


class Detection(LabelScore):
    """One object."""

    box: Box


class Result(Record):
    """What a model found in one image."""

    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    model: str
    model_version: str = Field(description="Follows from the model file's content.")
    width: int
    height: int
    elapsed_ms: float = Field(description="Time to decode and search the image.")
    detections: list[Detection] = Field(description="Best first, clipped to the image.")
    truncated: bool = Field(description="Whether `max_detections` or its default cut any off.")
    labels: list[LabelScore] = Field(description="Whole-image verdict for each label, best first.")


class Options(Record):
    """What to search for, and where."""

    model_config = ConfigDict(extra="forbid")

    min_confidence: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="Drop detections below this confidence, from 0 to 1. "
        "By default, each label's own threshold, which is on the model's card.",
    )
    max_detections: int | None = Field(
        default=None,
        ge=0,
        description=f"Keep at most this many, best first. By default, {MOST_DETECTIONS:,}.",
    )
    labels: tuple[str, ...] | None = Field(
        default=None,
        min_length=1,
        description="Search only for these labels (repeated, or separated by commas).",
    )
    region: tuple[float, float, float, float] | None = Field(
        default=None,
        description="Search only x_min,y_min,x_max,y_max; boxes stay in image pixels.",
    )
    min_size: float | None = Field(
        default=None,
        ge=1,
        le=LARGEST_SIZE,
        description="Smallest object, as the square root of its area in pixels. "
        "By default, the model's own minimum.",
    )
    max_size: float | None = Field(
        default=None,
        ge=1,
        le=LARGEST_SIZE,
        description="Largest object, in the same measure. By default, the whole image.",
    )

    @field_validator("labels", mode="before")
    @classmethod
    def _accept_one_label(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str) else value

    @field_validator("region", mode="before")
    @classmethod
    def _read_region(cls, value: Any) -> tuple[float, ...] | None:
        return None if value is None else read_corners(value, "region")

    @model_validator(mode="after")
    def _check_size_range(self) -> Self:
        if self.min_size and self.max_size and self.min_size > self.max_size:
            raise ValueError(f"min_size ({self.min_size:g}) is above max_size ({self.max_size:g}).")
        return self
