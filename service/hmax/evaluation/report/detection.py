"""One self-contained HTML page of scores, curves and the worst mistakes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from hmax import boxes as geometry
from hmax.datasets import Sample
from hmax.evaluation.detection import DetectionScores
from hmax.evaluation.matching import FALSE, Matches
from hmax.evaluation.report import html
from hmax.evaluation.report.plots import plot_precision_recall, plot_reliability
from hmax.evaluation.report.tables import LEGEND, score_table
from hmax.images import read_rgb
from hmax.images.drawing import PALETTE, draw_box
from hmax.types import Floats

_MOST_PICTURES = 12
_PICTURE_SIDE = 240
_CONTEXT = 1.8  # a picture's side, in longer sides of its box
_DETECTED, _TRUE = PALETTE[1], PALETTE[0]


def write_report(
    folder: Path, title: str, notes: Iterable[str], scores: Sequence[DetectionScores]
) -> Path:
    """Write `index.html` in `folder`, and return its path."""
    body = [
        html.element("h1", title),
        *(html.element("p", note) for note in notes),
        html.table(score_table(scores)),
        f"<p>{html.element('small', LEGEND + ' True boxes are blue, and detections orange.')}</p>",
        *map(_section, scores),
    ]
    return html.write_page(folder, title, "\n".join(body))


def _section(scores: DetectionScores) -> str:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    plot_precision_recall(figure.add_subplot(1, 2, 1), scores)
    plot_reliability(figure.add_subplot(1, 2, 2), scores)
    return "\n".join(
        [
            html.element("h2", scores.label),
            html.plot(figure, "Precision against recall, and reliability of the confidence"),
            html.gallery("Worst misses", _misses(scores.matches, scores.threshold)),
            html.gallery("Most confident false boxes", _false_boxes(scores.matches)),
        ]
    )


def _misses(matches: Matches, threshold: float) -> list[str]:
    """Objects that were never found come first, and among those the largest."""
    confidences = matches.object_confidences()
    order = np.lexsort((-geometry.areas(matches.object_boxes), confidences))
    return [
        _figure(
            matches.samples[matches.object_images[index]],
            [(matches.object_boxes[index], _TRUE)],
            "not found" if confidences[index] < 0 else f"found at {confidences[index]:.2f}",
        )
        for index in order[confidences[order] < threshold][:_MOST_PICTURES]
    ]


def _false_boxes(matches: Matches) -> list[str]:
    figures = []
    for index in np.flatnonzero(matches.outcomes[0] == FALSE)[:_MOST_PICTURES]:
        image = matches.images[index]
        true = [(box, _TRUE) for box in matches.object_boxes[matches.object_images == image]]
        figures.append(
            _figure(
                matches.samples[image],
                [*true, (matches.found.boxes[index], _DETECTED)],
                f"confidence {matches.found.confidences[index]:.2f}",
            )
        )
    return figures


def _figure(sample: Sample, boxes: list[tuple[Floats, str]], caption: str) -> str:
    """A square picture around the last of the coloured boxes."""
    subject = boxes[-1][0]
    side = round(_CONTEXT * max(*geometry.wh(subject), 16))
    left, top = np.rint(geometry.centres(subject) - side / 2).astype(int).tolist()
    extent = (left, top, left + side, top + side)
    photo = Image.fromarray(read_rgb(sample.path))
    shrink = max(1, side // _PICTURE_SIDE)  # averaging first, as `transform` would alias
    picture = photo.reduce(shrink).transform(
        (_PICTURE_SIDE, _PICTURE_SIDE),
        Image.Transform.EXTENT,
        [edge / shrink for edge in extent],
        Image.Resampling.BILINEAR,
        fillcolor="#eee",
    )
    for box, colour in boxes:
        draw_box(picture, ((box - (left, top, left, top)) * _PICTURE_SIDE / side).tolist(), colour)
    return html.picture(picture, f"{sample.path.name}: {caption}")
