"""INRIA's whole photos. Their VOC files name a text file for the image, so go by the stems."""

from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

import numpy as np

from hmax.datasets import Sample
from hmax.images import image_size

_CORNERS = "xmin", "ymin", "xmax", "ymax"


def inria_photos(folder: Path, split: Literal["TRAIN", "TEST"]) -> list[Sample]:
    def sample(path: Path) -> Sample:
        root = ElementTree.parse(path.parents[1] / "ANOTATION" / f"{path.stem}.xml")
        corners = [[box.findtext(name) for name in _CORNERS] for box in root.iter("bndbox")]
        boxes, none = np.array(corners, np.float32), np.zeros(len(corners), np.bool_)
        labels, annotated = ("person",) * len(boxes), frozenset({"person"})
        return Sample(path, *image_size(path), boxes, labels, none, none, annotated, source="INRIA")

    return list(map(sample, sorted((folder / f"PICTURES_LABELS_{split}/PICTURES").iterdir())))
