"""What a caller chooses about a training run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hmax.datasets import Dataset
from hmax.models.card import ModelCard
from hmax.models.registry import Kind, Preset
from hmax.types import Progress


def _silent(description: str, share: float) -> None:
    pass


@dataclass(frozen=True)
class Request:
    preset: Preset = "default"
    seed: int = 0
    mirror: bool = True
    progress: Progress = _silent
    rotate: bool = False

    def card(self, kind: Kind, dataset: Dataset, **fields: Any) -> ModelCard:
        """The card of a model that this request trained on `dataset`."""
        known = {"labels": dataset.labels, "training_data": dataset.descriptions}
        return ModelCard(kind=kind, preset=self.preset, seed=self.seed, **(known | fields))

    def progress_of(self, label: str, labels: Sequence[str]) -> Progress:
        """For one label's part of a run that takes the labels in turn."""
        done = labels.index(label)
        return lambda step, share: self.progress(f"{label}: {step}", (done + share) / len(labels))
