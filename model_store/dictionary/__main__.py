"""Rebuild the dictionary: uv run --group dictionary python -m model_store.dictionary --help"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer
from torch import Tensor, nn

from hmax.datasets import load_dataset
from hmax.features.dictionary import shipped
from hmax.features.dictionary.shipped import Dictionary, DictionarySpec
from model_store.dictionary.design import design
from model_store.dictionary.objective import Objective
from model_store.dictionary.scenes import Scene, Scenes
from model_store.dictionary.student import Student, as_input
from model_store.dictionary.teacher import teacher_features

CREDIT = (
    "hmax's dictionary. It started from MobileNetV4-Conv-Small (Qin et al.; timm's ImageNet "
    "weights, Apache 2.0), and learned from PASCAL VOC 2007 (Everingham et al.), from DINOv2's "
    "features of those photos (Oquab et al.), and from drawn images."
)

_SCENES_A_STEP, _STEPS_A_CHECKPOINT, _WARM_UP = 6, 500, 50
_C1_STEPS = 600
_RATE, _DEEP_SHARE = 0.02, 0.06  # the pretrained layers move at this share of the rate

Group = dict[str, Any]  # of parameters, for the optimiser


def main(
    voc: Annotated[Path, typer.Argument(help="All of PASCAL VOC 2007 trainval.")],
    left_out: Annotated[Path, typer.Argument(help="A list of the photos to measure on.")],
    work: Annotated[Path, typer.Argument(help="For checkpoints. A run goes on from those there.")],
    steps: int = 12_000,
    pretrained: Annotated[bool, typer.Option(help="Start from MobileNetV4's weights.")] = True,
    output: Path = shipped.PATH,
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    names = set(left_out.read_text().split())
    every = load_dataset(voc, purpose="train", split="trainval").samples
    samples = sorted((one for one in every if one.path.stem not in names), key=lambda one: one.path)
    scenes = Scenes(samples, teacher_features([sample.path for sample in samples], work))

    def batch(*seed: int) -> Scene:
        rng = np.random.default_rng(seed)
        columns = zip(*(scenes.make(rng) for _ in range(_SCENES_A_STEP)), strict=True)
        return Scene(*(torch.from_numpy(np.stack(column)) for column in columns))

    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    student, deep, top = layout = design()
    images = [batch(0, number).image for number in range(24)]
    objective = Objective(layout, len(scenes.labels) + 1, images)
    everything = nn.ModuleList([student, objective])

    def c1_losses(step: int) -> dict[str, Tensor]:
        some = batch(1, step).image
        with torch.autocast("cpu", torch.bfloat16):
            return {"drift": objective.drift(student({0: as_input(some)}, deep[0]), some, slice(1))}

    if pretrained:
        own = range(1, deep[0] - 2)
        groups = _groups(student, own, _RATE) + _groups(
            student, [0, deep[0] - 2, deep[0] - 1], _RATE / 3
        )
        _descend(everything, groups, c1_losses, _C1_STEPS, work / "c1.pt")
    else:
        student.forget()
    groups = _groups(student, range(deep[-1]), _RATE * (_DEEP_SHARE if pretrained else 0.5))
    groups += _groups(student, range(deep[-1], top), _RATE)
    groups.append({"params": objective.parameters(), "lr": _RATE / 15})
    checkpoint = work / f"{'pretrained' if pretrained else 'random'}-{steps}.pt"
    _descend(
        everything, groups, lambda step: objective(batch(2, step), pretrained), steps, checkpoint
    )

    layers, _ = student.export(images)
    spec = DictionarySpec(
        credit=CREDIT, layers=[layer.spec for layer in layers], deep=deep, top=top
    )
    Dictionary(spec, layers).save(output)


def _groups(student: Student, layers: Sequence[int], rate: float) -> list[Group]:
    chosen = [own for index, own in student.learned.items() if int(index) in layers]
    return [
        {"params": [own.shape for own in chosen], "lr": rate},
        {"params": [own.biases for own in chosen], "lr": rate / 5},
    ]


def _descend(
    module: nn.Module,
    groups: list[Group],
    losses_at: Callable[[int], dict[str, Tensor]],
    steps: int,
    checkpoint: Path,
) -> None:
    """Adam, from the checkpoint if there is one. A step's scenes depend only on its number."""
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
    rates, first, history = [group["lr"] for group in optimiser.param_groups], 0, []
    if checkpoint.exists():
        first, weights, moments = torch.load(checkpoint)
        module.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    for step in range(first, steps):
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * min((step + 1) / _WARM_UP, 1, 1.5 * (1 - step / steps))
        losses = losses_at(step)
        module.zero_grad()
        sum(losses.values()).backward()
        nn.utils.clip_grad_norm_(module.parameters(), 1)
        optimiser.step()
        history.append([loss.item() for loss in losses.values()])
        if (done := step + 1) % _STEPS_A_CHECKPOINT == 0 or done == steps:
            torch.save(
                (done, module.state_dict(), optimiser.state_dict()),
                draft := checkpoint.with_suffix(".part"),
            )
            draft.replace(checkpoint)
            means = zip(losses, np.mean(history, axis=0), strict=True)
            typer.echo(f"{done}: " + ", ".join(f"{name} {mean:.3f}" for name, mean in means))
            history.clear()


if __name__ == "__main__":
    typer.run(main)
