"""Rebuild `street`: uv run --group recipes python -m model_store.street --help"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import typer

import hmax
from benchmarks import sets
from benchmarks.street import card_figures
from model_store.street.assembly import PLAN, assemble, proposer_of
from model_store.street.batches import Batches
from model_store.street.finishing import calibrated
from model_store.street.photos import training_photos
from model_store.street.tuning import CellStage, CropStage, Stage

_HELD_OUT = 12  # one photo in so many
_ROUNDS = 0.04, 0.2, 0.5, 1  # shares of the steps, after which the verifier gets new proposals
_STILL_LIFES = 0.04  # of the views, in the run after pruning
_CREDITS = {
    "streetscenes": "MIT CBCL StreetScenes (Bileschi, 2006)",
    "inria": "INRIA person photos (Dalal and Triggs, 2005)",
    "voc": "PASCAL VOC 2007 trainval (Everingham et al.)",
}
_MADE = (
    "Further boxes in the first two, model-labelled by DETR (Carion et al., 2020)",
    "Drawn pages, plots, screens and still lifes",
)


def main(
    voc: Annotated[Path, typer.Argument(help="All of PASCAL VOC 2007 trainval.")],
    inria: Annotated[Path, typer.Argument(help="INRIA's whole photos, with VOC files.")],
    work: Annotated[Path, typer.Argument(help="For checkpoints. A run goes on from those there.")],
    cell_steps: int = 12_000,
    crop_steps: int = 8500,
    output: Path = Path("model_store/street.safetensors"),
) -> None:
    """StreetScenes and the list of VOC's `val` photos come from HMAX_DATA."""
    (marks := work / "teacher").mkdir(parents=True, exist_ok=True)
    photos = training_photos(sets.folder(""), voc, inria, marks)
    held_out = [photo for own in photos.values() for photo in own[::_HELD_OUT]]
    seen = {
        source: [photo for number, photo in enumerate(own) if number % _HELD_OUT]
        for source, own in photos.items()
    }
    proposer = None
    with ProcessPoolExecutor(2, get_context("spawn"), hmax.set_threads, (1,)) as pool:
        for share, pruned in [*((share, False) for share in _ROUNDS), (1, True)]:
            batches = Batches(seen, PLAN, _STILL_LIFES * pruned)
            stages = (CellStage(batches), cell_steps), (CropStage(batches, proposer), crop_steps)
            runs = [
                pool.submit(Stage.tune, *job, round(share * job[1]), work, pruned) for job in stages
            ]
            of_cells, of_crops = (run.result() for run in runs)
            proposer = proposer_of(of_cells)
    model = calibrated(assemble(of_cells, of_crops), held_out)
    sources = [f"{credit}, {len(photos[source]):,} photos" for source, credit in _CREDITS.items()]
    model.with_card(
        description="Cars, people and bicycles in street photos.",
        training_data=[*sources, *_MADE],
        accuracy=(figures := card_figures(model, inria)),
    ).save(output)
    typer.echo(figures)


if __name__ == "__main__":
    typer.run(main)
