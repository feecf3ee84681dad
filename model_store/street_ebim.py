"""Rebuild `street-ebim`: uv run python -m model_store.street_ebim STREETSCENES VOC2007"""

from pathlib import Path

import typer

from hmax.datasets import load_dataset
from model_store.shipping import STREETSCENES, VOC, ship


def main(
    streetscenes: Path, voc: Path, output: Path = Path("model_store/street-ebim.safetensors")
) -> None:
    dataset = load_dataset(
        [streetscenes, voc],
        purpose="train",
        labels=["car", "person", "bicycle"],
        rename={"pedestrian": "person"},
    )
    description = "Whether a photo has a car, a person or a bicycle, and where."
    ship(dataset, "ebim", description, [STREETSCENES, VOC], output)


if __name__ == "__main__":
    typer.run(main)
