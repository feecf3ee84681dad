"""Rebuild `street`: uv run python -m model_store.street STREETSCENES VOC2007 INRIA_CROPS"""

from pathlib import Path

import typer

from hmax.datasets import load_dataset
from model_store.shipping import INRIA, STREETSCENES, VOC, ship

_INRIA_MARGIN = 28, 32  # pixels around the person in a crop of 96×160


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
    description = "Cars, upright people and bicycles in street photos."
    ship(dataset, "window", description, [STREETSCENES, VOC, INRIA], output)


if __name__ == "__main__":
    typer.run(main)
