"""Three labels need fewer prototypes than any object does: drop those that others can stand for."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from hmax.types import Array, Indices
from model_store.dictionary.student import Student, as_input

_WIDE = 192  # channels of a block's inner maps, which only the block's last layer reads
_KEPT_SHARE, _RIDGE = 0.5, 1e-3


@torch.no_grad()
def prune(student: Student, batches: Iterable[Tensor]) -> None:
    """Narrow the inner maps, and refit the layers that read them to these images."""
    readers = {
        index: spec.source
        for index, spec in enumerate(student.specs)
        if spec.operation == "match" and student.channels[spec.source] >= _WIDE
    }
    moments = dict.fromkeys(readers, 0)
    for images in batches:
        maps = student({0: as_input(images)})
        for index, source in readers.items():
            cells = maps[source].permute(0, 2, 3, 1).flatten(0, 2)
            cells = torch.nn.functional.pad(cells, (0, 1), value=1)  # for the biases
            moments[index] += (cells.T @ cells).double().numpy()
    for index, source in readers.items():
        own = student.learned[str(index)]
        weights = torch.column_stack([own.weights.flatten(1), own.biases]).double().numpy()
        kept, weights = _fewer_inputs(weights, moments[index])
        refitted = torch.from_numpy(weights).float()
        student.replace(index, (refitted[:, :-1, None, None], refitted[:, -1]))
        while True:  # back through the pooling, to the prototypes
            own, spec = student.learned[str(source - 1)], student.specs[source - 1]
            student.replace(source - 1, (own.weights[kept], own.biases[kept]))
            if spec.operation == "match":
                break
            source = spec.source


def _fewer_inputs(weights: Array, moments: Array) -> tuple[Indices, Array]:
    """Optimal brain surgeon (Hassibi and Stork, 1992), a whole input at a time. The last stays."""
    count = len(moments) - 1
    inverse = np.linalg.inv(moments + _RIDGE * moments.diagonal().mean() * np.eye(count + 1))
    kept = list(range(count))
    while len(kept) > _KEPT_SHARE * count:
        errors = np.square(weights[:, kept]).sum(axis=0) / inverse[kept, kept]
        gone = kept.pop(errors.argmin())
        shares = inverse[gone] / inverse[gone, gone]
        weights = weights - np.outer(weights[:, gone], shares)
        inverse = inverse - np.outer(inverse[:, gone], shares)
    return np.array(kept), weights[:, [*kept, count]]
