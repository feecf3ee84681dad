"""The boxes of DETR (Carion et al., 2020), for the objects that a photo's own labels leave out."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from transformers import DetrForObjectDetection

from hmax import boxes as geometry
from hmax.datasets import Sample
from hmax.files import write_atomically
from hmax.images import read_rgb
from model_store.dictionary.teacher import DEVIATION, MEAN

TEACHER = "facebook/detr-resnet-50"

_LEAST_CHANCE = 0.2


class Marked(NamedTuple):
    label: str  # one of COCO's
    chance: float
    box: list[float]


def marked_objects(sample: Sample, pixels: int, folder: Path) -> list[Marked]:
    """In the photo scaled to about so many pixels. Each answer is kept in `folder`."""
    file = folder / f"{sample.source}-{sample.path.stem}.json"
    if not file.exists():
        write_atomically(file, json.dumps(_detect(sample, pixels)).encode())
    return [Marked(*fields) for fields in json.loads(file.read_bytes())]


@cache
def _teacher() -> DetrForObjectDetection:
    return DetrForObjectDetection.from_pretrained(TEACHER).eval()


@torch.inference_mode()
def _detect(sample: Sample, pixels: int) -> list[Marked]:
    teacher, scale = _teacher(), (pixels / sample.width / sample.height) ** 0.5
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    photo = cv2.resize(read_rgb(sample.path), None, fx=scale, fy=scale, interpolation=method)
    image = torch.from_numpy((photo - MEAN) / DEVIATION)[None].permute(0, 3, 1, 2)
    with torch.autocast("cpu", torch.bfloat16):
        states = teacher.model(image).last_hidden_state[0].float()
    chances, classes = teacher.class_labels_classifier(states).softmax(1)[:, :-1].max(1)
    places = teacher.bbox_predictor(states).sigmoid().numpy() * ([sample.width, sample.height] * 2)
    boxes = geometry.from_cxcywh(*np.hsplit(places, 2))
    rows = zip(classes.tolist(), chances.tolist(), boxes.tolist(), strict=True)
    return [
        Marked(teacher.config.id2label[number], chance, box)
        for number, chance, box in rows
        if chance > _LEAST_CHANCE
    ]
