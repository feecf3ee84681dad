"""Each stage tunes its own copy of the dictionary's deep layers, along with its head."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from hmax.features.dictionary.layers import GROUP
from hmax.features.dictionary.network import Layer, Network
from hmax.features.dictionary.shipped import load_dictionary
from hmax.models.cascade.dictionary.proposals import BOX_OUTPUTS, OUTPUT_UNIT, CellProposer
from hmax.training.cascade.heads import LOGIT_A_SCORE
from hmax.training.cascade.losses import DELTA_UNITS, cell_gradient, crop_gradient
from hmax.types import Array
from model_store.dictionary.descent import descend, groups_of
from model_store.dictionary.student import UNIT, Student
from model_store.street.batches import Batch, Batches
from model_store.street.photos import LABELS
from model_store.street.pruning import prune

# The layers below this map stay as they are. Both stages share them, and they need no gradients.
SHARED = load_dictionary().spec.deep[0]

_DEEP_RATE, _TOP_RATE, _HEAD_RATE = 0.003, 0.008, 0.015
_OBJECT_WEIGHT = 60  # about that of the objects in a batch of cells
_EXPORT_BATCHES, _PRUNING_BATCHES = 12, 40
_PRUNED_STEPS, _PRUNED_PACE = 1.1, 0.6  # of the first run's steps and rates


class Stage(ABC):
    name: str
    box_units: Array

    def __init__(self, batches: Batches) -> None:
        self.batches, self.dictionary = batches, load_dictionary()

    @abstractmethod
    def student(self) -> Student:
        """Up to its head's last hidden layer."""

    @abstractmethod
    def batch(self, rng: np.random.Generator) -> Batch: ...

    @abstractmethod
    def gradient(self, outputs: Array, batch: Batch) -> Array: ...

    def tune(self, steps: int, until: int, work: Path, pruned: bool = False) -> list[Layer]:
        """Go on to step `until` of `steps`, and give the layers as they then are.

        `pruned` is a second run, which starts from the end of the first.
        """
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        torch.manual_seed(0)
        student, shared = self.student(), Network(self.dictionary.layers, [SHARED])
        last = student.add("match", 0.1, channels=GROUP)
        student.learned[str(last - 1)].biases.data[BOX_OUTPUTS:] = -3
        checkpoint, pace = work / f"{self.name}-{steps}.pt", 1.0
        if pruned:
            student.load_state_dict(torch.load(checkpoint)[1])
            prune(student, self._some_images(_PRUNING_BATCHES))
            checkpoint, pace = checkpoint.with_stem(f"{checkpoint.stem}-pruned"), _PRUNED_PACE
            steps = until = round(_PRUNED_STEPS * steps)

        def losses_at(step: int) -> dict[str, Tensor]:
            batch = self.batch(np.random.default_rng([2 * pruned, step]))
            maps = torch.from_numpy(shared.run(batch.images)[0]).bfloat16() / UNIT
            with torch.autocast("cpu", torch.bfloat16):
                top = student({SHARED: maps.permute(0, 3, 1, 2)})[last]
            cells = top.permute(0, 2, 3, 1).flatten(0, 2)[:, : BOX_OUTPUTS + len(LABELS)]
            outputs = cells[batch.places].float()
            slopes = torch.from_numpy(self.gradient(outputs.detach().numpy(), batch))
            # Each has the trainer's own gradient, and that gradient's size as its value.
            losses = slopes.abs() + slopes * (outputs - outputs.detach())
            return {"boxes": losses[:, :BOX_OUTPUTS].sum(), "scores": losses[:, BOX_OUTPUTS:].sum()}

        deep, head = self.dictionary.spec.deep[-1], self.head_start()
        groups = groups_of(student, range(SHARED, deep), pace * _DEEP_RATE)
        groups += groups_of(student, range(deep, head), pace * _TOP_RATE)
        groups += groups_of(student, range(head, last), pace * _HEAD_RATE)
        descend(student, groups, losses_at, steps, checkpoint, until)

        gains = np.append(self.box_units, np.full(GROUP - BOX_OUTPUTS, 1 / LOGIT_A_SCORE))
        fixed = {SHARED: np.full(student.channels[SHARED], UNIT), last: OUTPUT_UNIT * gains}
        layers, _ = student.export(self._some_images(_EXPORT_BATCHES), fixed)
        return [*self.dictionary.layers[:SHARED], *layers[SHARED:]]

    def _some_images(self, batches: int) -> Iterator[Tensor]:
        for number in range(batches):
            yield torch.from_numpy(self.batch(np.random.default_rng([1, number])).images)

    @abstractmethod
    def head_start(self) -> int:
        """The dictionary's last map that it keeps."""


class CellStage(Stage):
    name, box_units = "cells", np.ones(BOX_OUTPUTS)

    def head_start(self) -> int:
        return self.dictionary.spec.top - 1

    def student(self) -> Student:
        student = Student.of(self.dictionary.layers[: self.head_start()])
        student.add("match", channels=64, rectified=True)
        return student

    def batch(self, rng: np.random.Generator) -> Batch:
        return self.batches.of_cells(rng)

    def gradient(self, outputs: Array, batch: Batch) -> Array:
        return cell_gradient(outputs, batch.scores, batch.boxes, batch.weights / _OBJECT_WEIGHT)


class CropStage(Stage):
    name, box_units = "crops", DELTA_UNITS

    def __init__(self, batches: Batches, proposer: CellProposer | None) -> None:
        super().__init__(batches)
        self._proposer = proposer

    def head_start(self) -> int:
        return self.dictionary.spec.deep[-1]

    def student(self) -> Student:
        """As `CropHead`: each deep map is narrowed, and then matched whole."""
        student, total = Student.of(self.dictionary.layers[: self.head_start()]), None
        shapes = (2, 32, 4), (1, 32, 4), (1, 128, 2)
        for source, (side, width, whole) in zip(self.dictionary.spec.deep, shapes, strict=True):
            student.add(
                "match", source=source, channels=width, side=side, step=side, rectified=True
            )
            total = student.add(
                "match", 0.5, channels=128, side=whole, step=whole, adds=total, rectified=whole == 2
            )
        return student

    def batch(self, rng: np.random.Generator) -> Batch:
        return self.batches.of_crops(self._proposer, rng)

    def gradient(self, outputs: Array, batch: Batch) -> Array:
        return crop_gradient(outputs, batch.scores, batch.boxes)
