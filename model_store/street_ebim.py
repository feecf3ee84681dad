"""Rebuild `street-ebim`: uv run python -m model_store.street_ebim STREETSCENES VOC2007"""

from pathlib import Path

import typer

import hmax
from hmax.cli.progress import showing_progress
from hmax.datasets import load_dataset

_CREDITS = "MIT CBCL StreetScenes (Bileschi, 2006)", "PASCAL VOC 2007 (Everingham et al.)"


def main(
    streetscenes: Path, voc: Path, output: Path = Path("model_store/street-ebim.safetensors")
) -> None:
    dataset = load_dataset(
        [streetscenes, voc],
        purpose="train",
        labels=["car", "person", "bicycle"],
        rename={"pedestrian": "person"},
    )
    with showing_progress() as progress:
        model = hmax.train(dataset, kind="ebim", progress=progress)
    sources = zip(_CREDITS, dataset.descriptions, strict=True)
    model.with_card(
        description="Whether a photo has a car, a person or a bicycle, and where.",
        training_data=[f"{credit}; {line}" for credit, line in sources],
    ).save(output)
    typer.echo(model.card.accuracy)


if __name__ == "__main__":
    typer.run(main)
