"""A classifier's report: the confusion matrix, and the patches that its top features match."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from hmax.evaluation.classification import Case, ClassScores
from hmax.evaluation.report import html
from hmax.evaluation.report.tables import CLASS_LEGEND, class_table, confusion_table
from hmax.features.crops import crop_and_resize
from hmax.models.banks import locate, window_features
from hmax.models.classifier import Classifier
from hmax.threads import parallel_map
from hmax.types import Array

_FEATURES, _PATCHES_EACH, _PATCH_SIDE = 10, 10, 72
_MOST_SEARCHED = 600


def write_classifier_report(
    folder: Path, title: str, notes: Iterable[str], model: Classifier, scores: ClassScores
) -> Path:
    """Write `index.html` in `folder`, and return its path."""
    matrix = scores.matrix
    by_class = [
        (label, str(row.sum()), f"{100 * row[index] / row.sum():.1f}")
        for index, (label, row) in enumerate(zip(scores.labels, matrix, strict=True))
        if row.any()
    ]
    body = [
        html.element("h1", title),
        *(html.element("p", note) for note in notes),
        html.table(class_table(scores)),
        f"<p>{html.element('small', CLASS_LEGEND)}</p>",
        html.element("h2", "Commonest confusions"),
        html.table(confusion_table(scores)),
        html.element("h2", "Confusion matrix"),
        html.plot(_confusion_matrix(scores), "The share of each class that got each answer"),
        html.element("h2", "Best matches of the top features"),
        *_top_features(model, scores),
        html.element("h2", "Each class"),
        html.table([("class", "images", "accuracy"), *by_class]),
    ]
    return html.write_page(folder, title, "\n".join(body))


def _confusion_matrix(scores: ClassScores) -> Figure:
    matrix, count = scores.matrix, len(scores.labels)
    side = min(4 + 0.1 * count, 16)
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    axes = figure.add_subplot(xlabel="answer", ylabel="true class")
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), shrink=0.6)
    if count <= 150:
        # The plot's font has few scripts, so the tables carry the exact names.
        names = [
            label[:24].encode("latin-1", "replace").decode("latin-1") for label in scores.labels
        ]
        names = ["".join(filter(str.isprintable, name)) for name in names]
        style: dict[str, Any] = {"fontsize": 10 if count < 25 else 6, "parse_math": False}
        axes.set_xticks(range(count), names, rotation=90, **style)
        axes.set_yticks(range(count), names, **style)
    return figure


def _top_features(model: Classifier, scores: ClassScores) -> list[str]:
    """A feature's rank is its mean absolute weight, times its spread on these images."""
    cases = scores.cases[:: -(-len(scores.cases) // _MOST_SEARCHED)]

    def describe(case: Case) -> Array:
        return window_features(
            model.banks,
            model.banks[0].prepare(model.read(case.sample.path)),
            np.array(case.box, np.float32),
        )

    features = np.vstack(parallel_map(describe, cases))
    importance = np.abs(model.head.weights).mean(axis=0) * model.head.centred(features).std(axis=0)
    rows = []
    for rank, feature in enumerate(np.argsort(-importance, kind="stable")[:_FEATURES], 1):
        pictures = []
        for index in np.argsort(-features[:, feature], kind="stable")[:_PATCHES_EACH]:
            case = cases[index]
            if np.isnan(features[index, feature]):
                break
            pixels, window = model.read(case.sample.path), np.array(case.box, np.float32)
            image = model.banks[0].prepare(pixels)
            (match,) = locate(model.banks, image, window, np.array([feature])).values()
            patch = crop_and_resize(pixels, np.array(match.box), _PATCH_SIDE, _PATCH_SIDE)
            pictures.append(html.picture(Image.fromarray(patch), case.label))
        rows.append(html.gallery(f"Feature {rank}", pictures, "patches"))
    return rows
