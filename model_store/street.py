"""Rebuild `street`: uv run python -m model_store.street STREETSCENES VOC2007 INRIA_CROPS"""

from pathlib import Path

import typer

import hmax
from hmax.cli.progress import showing_progress
from hmax.datasets import load_dataset

_INRIA_MARGIN = 28, 32  # pixels around the person in a crop of 96×160
_SOURCES = (
    "MIT CBCL StreetScenes (Bileschi, 2006)",
    "PASCAL VOC 2007 (Everingham et al.)",
    "INRIA person crops (Dalal and Triggs, 2005)",
)


def main(
    streetscenes: Path,
    voc: Path,
    inria: Path,
    output: Path = Path("model_store/street.safetensors"),
) -> None:
    """INRIA is the folder of 96×160 training crops."""
    dataset = load_dataset(
        [streetscenes, voc, inria],
        purpose="train",
        labels=["car", "person", "bicycle"],
        rename={"pedestrian": "person", inria.resolve().name: "person"},
        margin=_INRIA_MARGIN,
    )
    with showing_progress() as progress:
        model = hmax.train(dataset, progress=progress)
    model.with_card(
        description="Cars, upright people and bicycles in street photos.",
        training_data=[
            f"{credit}; {line}" for credit, line in zip(_SOURCES, dataset.descriptions, strict=True)
        ],
    ).save(output)
    typer.echo(model.card.accuracy)


if __name__ == "__main__":
    typer.run(main)
