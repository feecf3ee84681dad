"""The output formats of `hmax detect`."""

import json
import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Generic, TypeVar

import typer

from hmax.cli.common import say
from hmax.errors import HmaxError
from hmax.images import read_grey
from hmax.models.base import Findings, Model
from hmax.results import Options, Result

Outcome = TypeVar("Outcome")

_ONE_SCALE_RATIO = 1.25  # a size range this narrow is UIUC's single-scale task


class Format(ABC, Generic[Outcome]):
    """`compute` runs on any thread; the other methods run on one, in input order."""

    def __init__(self, model: Model, options: Options) -> None:
        self.model = model
        self.options = options

    @abstractmethod
    def compute(self, path: str) -> Outcome: ...

    @abstractmethod
    def write(self, position: int, path: str, outcome: Outcome) -> None: ...

    def write_failure(self, path: str, error: HmaxError) -> None:
        say(str(error) if path in str(error) else f"{path}: {error}")

    def finish(self) -> None:
        """Write whatever had to wait for the last image."""


class _ResultFormat(Format[Result]):
    def compute(self, path: str) -> Result:
        return self.model.detect_with(path, self.options)


class JsonLines(_ResultFormat):
    """A result, or an error, a line."""

    def write(self, position: int, path: str, outcome: Result) -> None:
        typer.echo(json.dumps({"image": path, **outcome.model_dump()}))

    def write_failure(self, path: str, error: HmaxError) -> None:
        typer.echo(json.dumps({"image": path, "error": str(error)}))


class Coco(_ResultFormat):
    """One COCO data set, whose annotations carry the confidence as `score`."""

    def __init__(self, model: Model, options: Options) -> None:
        super().__init__(model, options)
        self.category_ids = {label: number for number, label in enumerate(model.labels, 1)}
        self.images: list[dict[str, Any]] = []
        self.annotations: list[dict[str, Any]] = []

    def write(self, position: int, path: str, outcome: Result) -> None:
        image_id = position + 1
        self.images.append(
            {"id": image_id, "file_name": path, "width": outcome.width, "height": outcome.height}
        )
        for detection in outcome.detections:
            box = detection.box
            width, height = round(box.x_max - box.x_min, 2), round(box.y_max - box.y_min, 2)
            self.annotations.append(
                {
                    "id": len(self.annotations) + 1,
                    "image_id": image_id,
                    "category_id": self.category_ids[detection.label],
                    "bbox": [box.x_min, box.y_min, width, height],
                    "area": round(width * height, 2),
                    "iscrowd": 0,
                    "score": detection.confidence,
                }
            )

    def finish(self) -> None:
        document = {
            "info": {"model": self.model.name, "model_version": self.model.version},
            "images": self.images,
            "categories": [{"id": id_, "name": name} for name, id_ in self.category_ids.items()],
            "annotations": self.annotations,
        }
        typer.echo(json.dumps(document))


class Uiuc(Format[Findings]):
    """`n: (row,column,width) ...` with unclipped corners; at a single scale, `(row,column)`."""

    def compute(self, path: str) -> Findings:
        return self.model.find(read_grey(path), self.options)

    def write(self, position: int, path: str, outcome: Findings) -> None:
        low, high = self.options.min_size, self.options.max_size
        one_scale = low is not None and high is not None and high <= _ONE_SCALE_RATIO * low
        template = " ({0},{1})" if one_scale else " ({0},{1},{2})"
        locations = "".join(
            template.format(round(top), round(left), round(right - left))
            for left, top, right, _ in outcome.boxes.tolist()
        )
        numbered = re.fullmatch(r"test-(\d+)", Path(path).stem)
        typer.echo(f"{numbered[1] if numbered else position}:{locations}")


FORMATS: dict[str, type[Format[Any]]] = {"jsonl": JsonLines, "coco": Coco, "uiuc": Uiuc}
