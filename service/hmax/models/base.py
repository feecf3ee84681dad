"""What every kind of model shares: options in, results out, and saving."""

import copy
import math
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from hmax.detections import ByLabel, Detections
from hmax.errors import ModelFileError, OptionError
from hmax.features.explanation import Explanation
from hmax.files import write_atomically
from hmax.images import Decoded, ImageSource, decode, read_pixels
from hmax.models.card import ModelCard, ModelInfo
from hmax.models.file import ModelFile, encode
from hmax.models.scales import Growth
from hmax.results import (
    MOST_DETECTIONS,
    Box,
    Detection,
    LabelScore,
    Options,
    Result,
    split_labels,
)
from hmax.types import Arrays, Pixels

State = tuple[dict[str, Any], Arrays]  # what a model's file holds: a JSON spec, and arrays


class Model(ABC):
    """A trained model. It is immutable, and safe to share between threads."""

    sees_colour = False  # its `pixels` are RGB, and otherwise grey
    least_format = 1  # of a file that can hold its spec and arrays
    growth: Growth | None = None

    def __init__(self, card: ModelCard) -> None:
        self._card, self._name = card, "unsaved"
        self._version: str | None = None
        self._loaded_spec: dict[str, Any] | None = None

    @abstractmethod
    def search(self, pixels: Pixels, options: Options) -> ByLabel:
        """Calibrated detections in all of `pixels`, honouring `labels` and the sizes."""

    @abstractmethod
    def state(self) -> State: ...

    @classmethod
    @abstractmethod
    def from_state(cls, card: ModelCard, spec: dict[str, Any], arrays: Arrays) -> Self:
        """The inverse of `state`. Raises ValueError or KeyError if its parts do not agree."""

    @classmethod
    def from_file(cls, content: ModelFile, name: str) -> Self:
        """The spec is kept as it was written, so that a copy of the model has the same version."""
        model = cls.from_state(content.card, content.spec, content.arrays)
        model._name, model._version, model._loaded_spec = name, content.version, content.spec
        return model

    @abstractmethod
    def explain(
        self, pixels: Pixels, label_id: int, box: tuple[float, float, float, float]
    ) -> Explanation:
        """What speaks for a label in a box, such as one that `detect` returned.

        The box is xyxy, inside the image and at least a pixel wide and high.
        """

    def searched_pixels(self, width: int, height: int, options: Options) -> float:
        """The pixels at the finest scale that `search` would look at, with resolved options."""
        return width * height

    def workload(self, width: int, height: int, options: Options) -> float:
        """What a pixel limit counts for an image of this size, with resolved options.

        That is the image's pixels, or those searched if the options ask for more work than
        the default search of it: a limit that admits an image admits its default search.
        """
        if not (options.min_size or options.max_size or options.region):
            return width * height
        left, top, right, bottom = _searched_part(options, width, height)
        searched = self.searched_pixels(right - left, bottom - top, options)
        is_more = searched > max(width * height, self.searched_pixels(width, height, Options()))
        return searched if is_more else width * height

    @property
    def name(self) -> str:
        return self._name

    @property
    def card(self) -> ModelCard:
        return self._card

    @property
    def labels(self) -> tuple[str, ...]:
        return self._card.labels

    @property
    def version(self) -> str:
        """Eight hex digits from the content of the model's file, whether or not it is saved."""
        self._version = self._version or self._encode()[1]
        return self._version

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}: {', '.join(self.labels)}>"

    def info(self) -> ModelInfo:
        labels = () if self.card.kind == "classifier" else self.labels
        card = self.card.model_dump() | {
            "thresholds": {one: self.card.threshold(one) for one in labels}
        }
        return ModelInfo(name=self.name, version=self.version, **card)

    def with_card(self, **changes: Any) -> Self:
        """The same model with some fields of its card changed. Labels are renamed by place."""
        card, changed = self.card.model_dump(), copy.copy(self)
        names = dict(zip(self.labels, changes.get("labels", self.labels), strict=True))

        def renamed(by_label: dict[str, Any]) -> dict[str, Any]:
            return {names.get(label, label): value for label, value in by_label.items()}

        for figures in card["validation"].values():
            figures["taken_for"] = renamed(figures["taken_for"])
        card |= {field: renamed(card[field]) for field in ("thresholds", "validation")}
        changed._card = ModelCard.model_validate(card | changes, extra="forbid")
        changed._version = None
        return changed

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, atomically."""
        write_atomically(Path(path).expanduser(), self.to_bytes(), ModelFileError)

    def to_bytes(self) -> bytes:
        """The content of the model's file."""
        return self._encode()[0]

    def _encode(self) -> tuple[bytes, str]:
        spec, arrays = self.state()
        return encode(self.card, self._loaded_spec or spec, arrays, self.least_format)

    def warm_up(self) -> None:
        """Compile or load the kernels now, so that the first real image does not wait."""
        shape = (240, 320, 3) if self.sees_colour else (240, 320)
        noise = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
        self.detect_decoded(Decoded.whole(noise), Options(min_confidence=0), 0)
        self.explain(noise, 0, (80, 60, 240, 180))

    def detect(
        self,
        image: ImageSource,
        *,
        min_confidence: float | None = None,
        max_detections: int | None = None,
        labels: str | Sequence[str] | None = None,
        region: str | Sequence[float] | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
    ) -> Result:
        """Find objects in a path, a file's bytes, a PIL image, or a grey, RGB or RGBA array.

        `hmax.results.Options` describes the options. Raises `ImageError` or `OptionError`.
        """
        options = Options.checked(
            min_confidence=min_confidence,
            max_detections=max_detections,
            labels=labels,
            region=region,
            min_size=min_size,
            max_size=max_size,
        )
        start = time.perf_counter()
        return self.detect_decoded(self.decode(image, options), options, start)

    def read(self, image: ImageSource) -> Pixels:
        """The pixels that this model takes."""
        return read_pixels(image, self.sees_colour)

    def decode(self, image: ImageSource, options: Options) -> Decoded:
        """No more of the pixels than a search with these options needs."""

        def reduction(width: int, height: int) -> int:
            left, top, right, bottom = _searched_part(options, width, height)
            area = (right - left) * (bottom - top)
            return self.growth.reduction(options, area) if self.growth else 1

        return decode(image, self.sees_colour, reduction)

    def detect_decoded(
        self, image: Decoded, options: Options, start: float, clip: bool = True
    ) -> Result:
        """`detect` for an image whose decoding began at `perf_counter`'s `start`."""
        by_label = self._find(image, options, clip)
        labels = [label for label, found in by_label.items() for _ in range(len(found))]
        every = Detections.join(by_label.values())
        limit = MOST_DETECTIONS if options.max_detections is None else options.max_detections
        order = np.lexsort((-every.scores, -every.confidences))[:limit]
        detections = [
            Detection(
                label=labels[index],
                confidence=_shortest(every.confidences[index]),
                score=_shortest(every.scores[index]),
                box=Box(x_min=box[0], y_min=box[1], x_max=box[2], y_max=box[3]),
            )
            for index, box in zip(order.tolist(), every.boxes[order].tolist(), strict=True)
        ]
        verdicts = [
            LabelScore(
                label=label,
                confidence=_shortest(found.presence_confidence),
                score=_shortest(found.presence),
            )
            for label in self.labels
            for found in [by_label[label] if label in by_label else Detections()]
        ]
        return Result(
            model=self.name,
            model_version=self.version,
            width=image.width,
            height=image.height,
            elapsed_ms=round(1000 * (time.perf_counter() - start), 2),
            detections=detections,
            truncated=len(every) > limit,
            labels=sorted(verdicts, key=lambda verdict: (-verdict.confidence, -verdict.score)),
        )

    def find(self, image: ImageSource, options: Options, clip: bool = True) -> ByLabel:
        """`search` with `region` and `min_confidence` applied, and boxes in image pixels."""
        return self._find(self.decode(image, options), options, clip)

    def _find(self, image: Decoded, options: Options, clip: bool) -> ByLabel:
        pixels, width, height = image
        left, top, right, bottom = _searched_part(options, width, height)
        steps = np.array([width / pixels.shape[1], height / len(pixels)] * 2)
        if self.growth:
            area = (right - left) * (bottom - top)
            options = self.growth.sized(options, area, float(steps.max()))
            left, top, right, bottom = np.rint((left, top, right, bottom) / steps).astype(int)

        def placed(label: str, found: Detections) -> Detections:
            found = found.take(
                found.confidences >= self.card.threshold(label, options.min_confidence)
            )
            if not len(found):
                return found
            boxes = (found.boxes + np.array([left, top] * 2, np.float32)).astype(float)
            boxes = (boxes * steps).round(2)
            return replace(found, boxes=boxes.clip(0, [width, height] * 2) if clip else boxes)

        part = np.ascontiguousarray(pixels[top:bottom, left:right])
        by_label = self.search(part, self.resolve(options))
        return {
            label: placed(label, found) if len(found) else found
            for label, found in by_label.items()
        }

    def resolve(self, options: Options) -> Options:
        """`options` with each label checked and named once, in the model's order."""
        if options.labels is None:
            return options
        wanted = set(split_labels(options.labels, self.labels))
        if unknown := sorted(wanted.difference(self.labels)):
            raise OptionError(
                f"{self.name} has no label {', '.join(map(repr, unknown))}; "
                f"its labels are {', '.join(self.labels)}."
            )
        labels = tuple(label for label in self.labels if label in wanted)
        return options.model_copy(update={"labels": labels})


def _searched_part(options: Options, width: int, height: int) -> tuple[int, int, int, int]:
    """The region in whole pixels, cut to the image."""
    x_min, y_min, x_max, y_max = options.region or (0, 0, width, height)
    left, top = max(math.floor(x_min), 0), max(math.floor(y_min), 0)
    right, bottom = min(math.ceil(x_max), width), min(math.ceil(y_max), height)
    if left >= right or top >= bottom:
        raise OptionError(f"region lies outside the image, which is {width}×{height} pixels.")
    return left, top, right, bottom


def _shortest(value: float) -> float:
    """0.98 rather than 0.9800000190734863, with no loss from float32."""
    return float(str(np.float32(value)))
