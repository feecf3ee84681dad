"""What holds for every shipped model, whatever its weights."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest

import hmax
from hmax import boxes as geometry
from hmax.models.store import SHIPPED_FOLDER
from hmax.server.ui import PAGE_FOLDER
from tests.images.pictures import picture
from tests.images.test_reader import ARRAYS, FILES

NAMES = sorted(path.stem for path in SHIPPED_FOLDER.glob("*.safetensors"))
load = cache(hmax.load)


def boxes_in(image):
    detections = load("uiuc-car").detect(image).detections
    return np.array([list(found.box.model_dump().values()) for found in detections]).reshape(-1, 4)


@pytest.mark.parametrize("name", [*FILES, *ARRAYS])
def test_the_same_picture_gives_the_same_box_in_any_form(name):
    expected, found = boxes_in(picture()), boxes_in((FILES | ARRAYS)[name])
    assert len(expected) == len(found) == 1
    assert geometry.iou(expected, found) >= (0.85 if name.startswith("lossy") else 0.9999)


@pytest.mark.parametrize("name", NAMES)
def test_blank_and_tiny_images_give_no_detections_and_no_error(name):
    noise = np.random.default_rng(0).integers(0, 256, (2000, 2000), np.uint8)
    blanks = [np.full((240, 320), level, np.uint8) for level in (0, 128, 255)]
    for image in (*blanks, noise[:1, :1], noise[:1], noise[:, :1], noise[:8, :300], noise[:9, :9]):
        result = load(name).detect(image)
        assert result.detections == []
        assert len(result.labels) == len(load(name).labels)


_COMPILED_AFTER_WARM_UP = """
import gc, sys, hmax
from tests.images.pictures import picture

def kernels():
    found = (thing for thing in gc.get_objects() if type(thing).__name__ == "CPUDispatcher")
    return {f"{kernel.__name__}{types}" for kernel in found for types in kernel.overloads}

model = hmax.load(sys.argv[1])
model.warm_up()
before = kernels()
assert before
for image in (picture(), picture().resize((1500, 900))):
    model.detect(image, min_confidence=0)
model.detect(picture(), min_size=30, region=(3, 3, 170, 110))
print(*kernels() - before)
"""


@pytest.mark.parametrize("name", NAMES)
def test_warming_up_leaves_no_kernel_for_a_real_image_to_wait_for(name):
    command = [sys.executable, "-c", _COMPILED_AFTER_WARM_UP, name]
    assert subprocess.check_output(command, text=True, cwd=SHIPPED_FOLDER.parent).strip() == ""


def test_the_readme_gives_the_figures_on_the_card_of_street():
    readme = (SHIPPED_FOLDER.parent / "README.md").read_text()
    (row,) = (line for line in readme.splitlines() if line.startswith("| `street`, AP50 |"))
    figures = [float(cell) for cell in row.split("|")[2:-1]]
    assert figures == list(load("street").card.accuracy.values())


@pytest.mark.parametrize("name", NAMES)
def test_every_model_finds_a_car_in_the_sample_of_the_page(name):
    cars = np.array([[95, 448, 415, 562], [616, 364, 848, 446]])
    found = load(name).detect(PAGE_FOLDER / "sample.jpg", labels="car").detections
    assert found
    assert geometry.iou(np.array([found[0].box.xyxy]), cars).max() > 0.5
