"""Small models of each method, trained once, for the tests of both training and inference."""

from dataclasses import replace

import pytest

import hmax
from hmax.datasets import load_dataset
from hmax.training import ebim
from hmax.training.mutch_lowe import Recipe, train_mutch_lowe
from hmax.training.request import Request
from tests import shapes


def small_mutch_lowe(dataset):
    return train_mutch_lowe(dataset, Request("paper"), Recipe(240, 60, 150))


@pytest.fixture(scope="session")
def two_label_scenes(tmp_path_factory):
    return shapes.scenes(tmp_path_factory.mktemp("scenes"), 30, "face", "house")


@pytest.fixture(scope="session")
def cascade(two_label_scenes):
    return hmax.train(two_label_scenes)


@pytest.fixture(scope="session")
def lamp_detector(tmp_path_factory):
    return hmax.train(shapes.lamp_scenes(tmp_path_factory.mktemp("lamps"), 6))


@pytest.fixture(scope="session")
def face_scenes(tmp_path_factory):
    return shapes.scenes(tmp_path_factory.mktemp("scenes"), 24, "face")


@pytest.fixture(scope="session")
def mutch_lowe(face_scenes):
    return small_mutch_lowe(face_scenes)


@pytest.fixture(scope="session")
def face_crops(tmp_path_factory):
    return shapes.write_crops(tmp_path_factory.mktemp("crops"), face=15, background=40)


@pytest.fixture(scope="session")
def ebim_default(face_crops):
    return hmax.train(face_crops, kind="ebim")


@pytest.fixture(scope="session")
def ebim_paper(face_crops):
    recipe = replace(ebim.PAPER, features=60, pool=60)
    return ebim.train_ebim(load_dataset(face_crops, purpose="train"), Request("paper"), recipe)


@pytest.fixture(params=["ebim_default", "ebim_paper"])
def either_ebim(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def class_folders(tmp_path_factory):
    """Five images a class, but for one with many, and stray files."""
    root = tmp_path_factory.mktemp("classes")
    shapes.write_crops(root, face=5, house=5, star=5, background=40)
    (root / "notes.txt").write_text("not an image")
    (root / "face/Thumbs.db").write_bytes(b"\0\1")
    return root


@pytest.fixture(scope="session")
def four_classes(class_folders):
    return hmax.train(class_folders, kind="classifier")
