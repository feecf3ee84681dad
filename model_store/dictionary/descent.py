"""Gradient descent on a `Student`, with checkpoints."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer
from torch import Tensor, nn

from model_store.dictionary.student import Student

Group = dict[str, Any]  # of parameters, for the optimiser

_STEPS_A_CHECKPOINT, _WARM_UP = 500, 50


def groups_of(student: Student, layers: Sequence[int], rate: float) -> list[Group]:
    chosen = [own for index, own in student.learned.items() if int(index) in layers]
    return [
        {"params": [own.shape for own in chosen], "lr": rate},
        {"params": [own.biases for own in chosen], "lr": rate / 5},
    ]


def descend(
    module: nn.Module,
    groups: list[Group],
    losses_at: Callable[[int], dict[str, Tensor]],
    steps: int,
    checkpoint: Path,
    until: int | None = None,
) -> None:
    """Adam, from the checkpoint if there is one. A step's scenes depend only on its number.

    It pauses after step `until`.
    """
    last = until or steps
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
    rates, first, history = [group["lr"] for group in optimiser.param_groups], 0, []
    if checkpoint.exists():
        first, weights, moments = torch.load(checkpoint)
        module.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    for step in range(first, last):
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * min((step + 1) / _WARM_UP, 1, 1.5 * (1 - step / steps))
        losses = losses_at(step)
        module.zero_grad()
        sum(losses.values()).backward()
        nn.utils.clip_grad_norm_(module.parameters(), 1)
        optimiser.step()
        history.append([loss.item() for loss in losses.values()])
        if (done := step + 1) % _STEPS_A_CHECKPOINT == 0 or done == last:
            torch.save(
                (done, module.state_dict(), optimiser.state_dict()),
                draft := checkpoint.with_suffix(".part"),
            )
            draft.replace(checkpoint)
            means = zip(losses, np.mean(history, axis=0), strict=True)
            figures = ", ".join(f"{name} {mean:.3f}" for name, mean in means)
            typer.echo(f"{checkpoint.stem}, step {done}: {figures}")
            history.clear()
