"""What a caller chooses about a training run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from hmax.datasets import Dataset
from hmax.models.base import ModelCard

Kind = Literal["window", "ebim", "classifier"]
Preset = Literal["default", "paper"]

# Called with what is being done, and the share of the whole run that is complete.
Progress = Callable[[str, float], None]


def _silent(description: str, share: float) -> None:
    pass


@dataclass(frozen=True)
class Request:
    preset: Preset = "default"
    seed: int = 0
    mirror: bool = True
    progress: Progress = _silent

    def card(self, kind: Kind, dataset: Dataset, **fields: Any) -> ModelCard:
        """The card of a model that this request trained on `dataset`."""
        known = {"labels": dataset.labels, "training_data": dataset.descriptions}
        return ModelCard(kind=kind, preset=self.preset, seed=self.seed, **(known | fields))
