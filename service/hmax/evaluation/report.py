"""One self-contained HTML page of scores, curves and the worst mistakes."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from hmax import boxes as geometry
from hmax.datasets import Sample
from hmax.drawing import PALETTE, draw_box
from hmax.errors import HmaxError
from hmax.evaluation.detection import LabelScores
from hmax.evaluation.matching import FALSE, Matches
from hmax.evaluation.plots import plot_precision_recall, plot_reliability
from hmax.evaluation.tables import LEGEND, score_table
from hmax.images import read_rgb
from hmax.results import DEFAULT_MIN_CONFIDENCE

_MOST_PICTURES = 12
_PICTURE_SIDE = 240
_CONTEXT = 1.8  # a picture's side, in longer sides of its box
_DETECTED, _TRUE = PALETTE[1], PALETTE[0]
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem 1.2rem .3rem 0; border-bottom: 1px solid #ddd; text-align: left }
img { max-width: 100% }
figure { margin: 0 }
figcaption, small { color: #555; font-size: 13px; overflow-wrap: anywhere }
.gallery { display: grid; grid-template-columns: repeat(auto-fill, minmax(10rem, 1fr)); gap: 1rem }
"""


def write_report(
    folder: Path, title: str, notes: Iterable[str], scores: Sequence[LabelScores]
) -> Path:
    """Write `index.html` in `folder`, and return its path."""
    header, *rows = score_table(scores)
    body = [
        _element("h1", title),
        *(_element("p", note) for note in notes),
        f"<table>{_table_row('th', header)}{''.join(_table_row('td', r) for r in rows)}</table>",
        f"<p>{_element('small', LEGEND + ' True boxes are blue, and detections orange.')}</p>",
        *map(_section, scores),
    ]
    return write_page(folder, title, "\n".join(body))


def write_page(folder: Path, title: str, body: str) -> Path:
    """Write `index.html` around a body that is already HTML."""
    page = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"{_element('title', title)}<style>{_STYLE}</style>\n{body}\n</html>\n"
    )
    path = folder / "index.html"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise HmaxError(f"Cannot write {path}: {error.strerror}.") from error
    return path


def _section(scores: LabelScores) -> str:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    plot_precision_recall(figure.add_subplot(1, 2, 1), scores)
    plot_reliability(figure.add_subplot(1, 2, 2), scores)
    curves = io.BytesIO()
    figure.savefig(curves, format="png", dpi=110)
    return "\n".join(
        [
            _element("h2", scores.label),
            _image(curves, "png", "Precision against recall, and reliability of the confidence"),
            _gallery("Worst misses", _misses(scores.matches)),
            _gallery("Most confident false boxes", _false_boxes(scores.matches)),
        ]
    )


def _misses(matches: Matches) -> list[str]:
    """Objects that were never found come first, and among those the largest."""
    confidences = matches.object_confidences()
    order = np.lexsort((-geometry.areas(matches.object_boxes), confidences))
    return [
        _figure(
            matches.samples[matches.object_images[index]],
            [(matches.object_boxes[index], _TRUE)],
            "not found" if confidences[index] < 0 else f"found at {confidences[index]:.2f}",
        )
        for index in order[confidences[order] < DEFAULT_MIN_CONFIDENCE][:_MOST_PICTURES]
    ]


def _false_boxes(matches: Matches) -> list[str]:
    figures = []
    for index in np.flatnonzero(matches.outcomes[0] == FALSE)[:_MOST_PICTURES]:
        image = matches.images[index]
        true = [(box, _TRUE) for box in matches.object_boxes[matches.object_images == image]]
        figures.append(
            _figure(
                matches.samples[image],
                [*true, (matches.boxes[index], _DETECTED)],
                f"confidence {matches.confidences[index]:.2f}",
            )
        )
    return figures


def _figure(sample: Sample, boxes: list[tuple[geometry.Floats, str]], caption: str) -> str:
    """A square picture around the last of the coloured boxes."""
    subject = boxes[-1][0]
    side = round(_CONTEXT * max(*geometry.sides(subject), 16))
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
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=85)
    text = f"{sample.path.name}: {caption}"
    return f"<figure>{_image(encoded, 'jpeg', text)}{_element('figcaption', text)}</figure>"


def _gallery(title: str, figures: list[str]) -> str:
    return f'{_element("h3", title)}<div class="gallery">{"".join(figures) or "None."}</div>'


def _image(content: io.BytesIO, kind: str, description: str) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
    return f'<img src="{source}" alt="{escape(description)}">'


def _table_row(tag: str, cells: Iterable[str]) -> str:
    return f"<tr>{''.join(_element(tag, cell) for cell in cells)}</tr>"


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text)}</{tag}>"
