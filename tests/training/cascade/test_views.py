"""Boxes follow the pixels, on a bright disc that cannot be mistaken."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from hmax import boxes as geometry
from hmax.datasets import Dataset
from hmax.training.cascade.plan import make_plan
from hmax.training.cascade.views import random_view
from hmax.training.data.cache import LabelledImage
from hmax.training.data.collages import make_collage
from hmax.training.request import Request
from tests import shapes

PIXELS = cv2.ellipse(np.zeros((200, 300), np.uint8), ((235, 55), (70, 50), 0), 255, cv2.FILLED)
IMAGE = LabelledImage(PIXELS, shapes.sample("a.png", [(200, 30, 271, 81)]), 30)


def bright_boxes(pixels):
    stats = cv2.connectedComponentsWithStats((pixels > 190).astype(np.uint8))[2][1:, :4]
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:]])


@pytest.mark.parametrize("rotate", [False, True])
def test_the_box_stays_on_its_object(tmp_path, rotate):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    dataset = Dataset((replace(IMAGE.sample, path=tmp_path / "a.png"),), ("face",))
    plan, overlaps, on_its_side = make_plan(dataset, Request(rotate=rotate)), [], set()
    for seed in range(60):
        view = random_view(IMAGE, "face", plan, np.random.default_rng(seed))
        seen = geometry.clip(view.boxes, view.width, view.height)
        overlaps.append(geometry.iou(seen, bright_boxes(view.pixels())).max())
        on_its_side.add(bool(abs(view.back[0, 0]) < abs(view.back[0, 1])))
    assert np.median(overlaps) > 0.92
    assert min(overlaps) > 0.8
    assert on_its_side == {False, rotate}


@pytest.mark.parametrize("seed", range(5))
def test_a_collage_has_a_box_on_each_of_its_objects(seed):
    collage = make_collage([IMAGE] * 4, "face", np.random.default_rng(seed))
    overlaps = geometry.iou(collage.sample.boxes, bright_boxes(collage.pixels))
    assert overlaps.shape == (4, 4)
    assert overlaps.max(axis=1).min() > 0.95
