"""Train `uiuc-car`: uv run python -m model_store.uiuc_car UIUC_FOLDER VOC2007_FOLDER"""

from dataclasses import replace
from pathlib import Path

import typer

import hmax
from hmax.cli.progress import showing_progress
from hmax.datasets import Dataset, Sample, load_dataset
from hmax.datasets.splits import Purpose
from hmax.evaluation.uiuc import TEST_SETS, evaluate_uiuc

_NOT_BACKGROUND = {"bicycle", "bus", "car", "motorbike", "person"}


def voc_backgrounds(voc: Path, purpose: Purpose) -> list[Sample]:
    """The photos with no road vehicle or person, as negatives for `car`."""
    return [
        replace(sample, annotated=frozenset({"car"}))
        for sample in load_dataset(voc, purpose=purpose).samples
        if _NOT_BACKGROUND.isdisjoint(sample.labels)
    ]


def main(uiuc: Path, voc: Path, output: Path = Path("model_store/uiuc-car.safetensors")) -> None:
    crops, backgrounds = load_dataset(uiuc, purpose="train"), voc_backgrounds(voc, "train")
    sources = (
        "UIUC car database (Agarwal, Awan and Roth, 2004), training crops",
        f"PASCAL VOC 2007 (Everingham et al.), {len(backgrounds)} backgrounds from train",
    )
    with showing_progress() as progress:
        dataset = Dataset((*crops.samples, *backgrounds), crops.labels, descriptions=sources)
        model = hmax.train(dataset, progress=progress)
    accuracy = {
        f"UIUC {name} recall at equal error": round(
            100 * evaluate_uiuc(model, uiuc, name).recall, 1
        )
        for name in TEST_SETS
    }
    model.with_card(description="Side-view cars at any scale.", accuracy=accuracy).save(output)
    typer.echo(accuracy)


if __name__ == "__main__":
    typer.run(main)
