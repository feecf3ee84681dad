"""Rebuild the dictionary: uv run --group recipes python -m model_store.dictionary --help"""

from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from torch import Tensor, nn

from hmax.datasets import load_dataset
from hmax.features.dictionary import shipped
from hmax.features.dictionary.shipped import Dictionary, DictionarySpec
from model_store.dictionary.descent import descend, groups_of
from model_store.dictionary.design import design
from model_store.dictionary.objective import Objective
from model_store.dictionary.scenes import Scene, Scenes
from model_store.dictionary.student import as_input
from model_store.dictionary.teacher import teacher_features

CREDIT = (
    "hmax's dictionary. It started from MobileNetV4-Conv-Small (Qin et al.; timm's ImageNet "
    "weights, Apache 2.0), and learned from PASCAL VOC 2007 (Everingham et al.), from DINOv2's "
    "features of those photos (Oquab et al.), and from drawn images."
)

_SCENES_A_STEP = 6
_C1_STEPS = 600
_RATE, _DEEP_SHARE = 0.02, 0.06  # the pretrained layers move at this share of the rate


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
        groups = groups_of(student, own, _RATE) + groups_of(
            student, [0, deep[0] - 2, deep[0] - 1], _RATE / 3
        )
        descend(everything, groups, c1_losses, _C1_STEPS, work / "c1.pt")
    else:
        student.forget()
    groups = groups_of(student, range(deep[-1]), _RATE * (_DEEP_SHARE if pretrained else 0.5))
    groups += groups_of(student, range(deep[-1], top), _RATE)
    groups.append({"params": objective.parameters(), "lr": _RATE / 15})
    checkpoint = work / f"{'pretrained' if pretrained else 'random'}-{steps}.pt"
    descend(
        everything, groups, lambda step: objective(batch(2, step), pretrained), steps, checkpoint
    )

    layers, _ = student.export(images)
    spec = DictionarySpec(
        credit=CREDIT, layers=[layer.spec for layer in layers], deep=deep, top=top
    )
    Dictionary(spec, layers).save(output)


if __name__ == "__main__":
    typer.run(main)
