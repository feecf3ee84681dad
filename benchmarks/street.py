"""The accuracy of `street`, its false boxes where there is nothing, and its confidence."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image, ImageOps

import hmax
from benchmarks import sets
from benchmarks.inria import inria_photos
from benchmarks.wide import jpeg
from hmax.datasets import Sample
from hmax.detections import ByLabel
from hmax.evaluation.detection import DetectionScores, score_label
from hmax.evaluation.matching import match
from hmax.evaluation.predictions import predict
from hmax.evaluation.report.plots import plot_reliability
from hmax.images import ImageSource, list_folder, read_rgb
from hmax.threads import parallel_stream
from model_store.uiuc_car import voc_backgrounds

Predict = Callable[[Sequence[Sample]], Sequence[ByLabel]]
Row = tuple[Sequence[Sample], Sequence[ByLabel], str]

_EMPTY_SETS = "blood", "chess", "steel", "tables"  # the others show people or cars
_LARGE = 4000, 3000


def rows_of(run: Predict, inria: Path | None) -> dict[str, Row]:
    """The rows that the README and the model's card give."""
    streets, voc = sets.streetscenes("evaluate").samples, sets.voc("evaluate").samples
    on_streets, on_voc = run(streets), run(voc)
    rows = {f"StreetScenes {label}": (streets, on_streets, label) for label in ("car", "person")}
    rows |= {f"VOC {label}": (voc, on_voc, label) for label in ("car", "person", "bicycle")}
    if inria:
        rows["INRIA person"] = (photos := inria_photos(inria, "TEST")), run(photos), "person"
    return rows


def scores_of(model: hmax.Model, inria: Path | None = None) -> dict[str, DetectionScores]:
    rows = rows_of(lambda samples: predict(model, samples), inria)
    streets, voc = rows["StreetScenes car"], rows["VOC car"]
    both = [*streets[0], *voc[0]], [*streets[1], *voc[1]]
    extra = {f"both sets, {label}": (*both, label) for label in model.labels}
    return {
        name: score_label(*row, model.card.threshold(row[2]))
        for name, row in (rows | extra).items()
    }


def card_figures(model: hmax.Model, inria: Path | None = None) -> dict[str, float]:
    rows = rows_of(lambda samples: predict(model, samples), inria)
    return {f"AP50 {name}": round(100 * match(*row).ap50, 1) for name, row in rows.items()}


def empty_images(further: Iterable[Path] = ()) -> dict[str, Iterable[ImageSource]]:
    """Groups of images with no car, person or bicycle."""
    paths = [sample.path for sample in voc_backgrounds(sets.folder("voc2007"), "evaluate")]
    enlarged = (Image.fromarray(read_rgb(path)) for path in paths)
    return {
        "VOC backgrounds": paths,
        "the same at 12 megapixels": (
            jpeg(ImageOps.contain(photo, (max(_LARGE),) * 2)) for photo in enlarged
        ),
        **{name: list_folder(sets.folder(f"fewshot/{name}")).images for name in _EMPTY_SETS},
        **{folder.name: list_folder(folder).images for folder in further},
    }


def false_boxes(model: hmax.Model, images: Iterable[ImageSource]) -> tuple[int, int]:
    """At default options, and the number of images."""
    counts = list(parallel_stream(lambda image: len(model.detect(image).detections), images))
    return sum(counts), len(counts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="street")
    parser.add_argument("--plot", type=Path, help="write the reliability plot here")
    parser.add_argument("--inria", type=Path, help="INRIA's whole photos, with VOC files")
    parser.add_argument("--empty", type=Path, nargs="*", default=(), help="further folders")
    arguments = parser.parse_args()
    model = hmax.load(arguments.model)
    rows = scores_of(model, arguments.inria)
    for name, row in rows.items():
        print(
            f"{name}: {row.objects} objects; AP50 {row.ap50}; AP {row.ap}; by default, {row.found} "
            f"found and {row.false_boxes} false; presence {row.presence.equal_error}"
        )
    for name, images in empty_images(arguments.empty).items():
        print("{}: {} false boxes in {} images".format(name, *false_boxes(model, images)))
    figure = Figure((11, 3.6), layout="constrained")
    for axes, label in zip(figure.subplots(1, len(model.labels)), model.labels, strict=True):
        scores = rows[f"both sets, {label}"]
        plot_reliability(axes, scores)
        axes.set_title(label)
        for band in scores.reliability:
            if band.low < 0.8 < band.high:
                print(f"{label}, confidence 0.75 to 0.85: {band.right} of {band.detections} right")
    if arguments.plot:
        figure.savefig(arguments.plot, dpi=90)


if __name__ == "__main__":
    main()
