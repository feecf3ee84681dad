"""Everything in a folder is used or reported, and photos are not taken for crops."""

import re

import pytest

from hmax.errors import DatasetError
from tests.blobs import paint
from tests.datasets import writers
from tests.datasets.writers import BOXES, WRITERS, lay_out, load, read_back, reasons


@pytest.mark.parametrize("writer", WRITERS)
def test_strays_are_reported_and_change_nothing(tmp_path, writer, closed):
    writer(tmp_path)
    files = {"old/boxes.idl": '"x.jpg": (1, 2, 30, 40);', "README.txt": "1 2 3 4", "run.py": ""}
    lay_out(tmp_path, "later/x.jpg private/y.jpg", files)
    paint(tmp_path / "later/z.jpg").rename(tmp_path / "later/download")
    (tmp_path / "empty/inside").mkdir(parents=True)
    closed(tmp_path / "private")
    assert read_back(load(tmp_path)) == BOXES
    strays = {"old/boxes.idl", "later/x.jpg", "later/download", "private", "empty"}
    assert set(reasons(tmp_path)) == strays


@pytest.mark.parametrize("writer", WRITERS)
def test_labels_with_no_image_are_reported(tmp_path, writer):
    written = writer(tmp_path)
    next(tmp_path.rglob("b.[jJ][pP][gG]")).unlink()
    ((name, reason),) = reasons(written).items()
    assert re.search(r"\bb[._]", name)
    assert "image not found" in reason


def test_the_format_that_labels_most_is_read_and_the_other_reported(tmp_path):
    writers.coco(tmp_path)
    writers.voc(tmp_path / "old", {"o": BOXES["b"]})
    assert read_back(load(tmp_path)) == BOXES
    assert set(reasons(tmp_path)) == {"old/Annotations/o.xml", "old/JPEGImages/o.jpg"}


def test_a_file_outside_the_usual_splits_is_reported(tmp_path):
    writers.coco(tmp_path, file="train.json")
    writers.coco(tmp_path, {"more": BOXES["b"]}, file="batch2.json")
    assert "'batch2'" in reasons(tmp_path)["images/more.jpg"]


def test_the_summary_counts_negatives_and_images_that_a_file_leaves_out(tmp_path):
    dataset = load(writers.yolo_classes(tmp_path / "yolo"))
    assert dataset.descriptions[0].endswith("1 of the images only as negatives")
    assert "1 of the images have no text file" in dataset.notes[0]
    paint(tmp_path / "csv/images/forgotten.jpg")
    assert "forgotten.jpg" in load(writers.table(tmp_path / "csv")).notes[0]


def test_a_folder_of_crops_and_one_of_negatives_are_accounted_for(tmp_path):
    harmless = {"crops/notes.txt": "2021, 2022, 2023, 2024", "crops/m.csv": "file,url\n1.png,x"}
    lay_out(tmp_path, "crops/cat/1.png crops/loose.png no/1.png", harmless)
    (tmp_path / "crops/dog").mkdir()
    (tmp_path / "no/2.cr2").touch()
    dataset = load(tmp_path / "crops", negatives=tmp_path / "no")
    names = {skipped.file.removeprefix(f"{tmp_path}/") for skipped in dataset.skipped}
    assert (len(dataset.samples), names) == (2, {"crops/loose.png", "crops/dog", "no/2.cr2"})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("createml.json", '[{"image": "a.jpg", "annotations": []}]'),
        ("retinanet.csv", "a.jpg,20,30,80,70,cat"),
        ("label_2/a.txt", "Car 0.00 0 -1.58 20.00 30.00 80.00 70.00"),
        ("gt.txt", "1,1,20,30,60,40,1\n2,1,20,30,60,40,1"),
        ("ann/a.jpg.json", "{}"),
        ("boxes.xlsx", ""),
        ("instances.json.gz", ""),
        ("17", '{"result": [{"value": {"x": 1}}], "task": {"data": {"image": "a.jpg"}}}'),
    ],
)
@pytest.mark.parametrize("image", ["a.jpg", "day1/a.jpg"])
def test_labels_in_an_unknown_format_are_refused_by_name(tmp_path, image, name, content):
    with pytest.raises(DatasetError, match=f"{name} seems to hold labels.*Export.*COCO"):
        load(lay_out(tmp_path, image, {name: content}))


def test_negatives_inside_the_data_set_are_not_called_unused(tmp_path):
    paint(writers.voc(tmp_path) / "alarms/1.jpg")
    dataset = load(tmp_path, negatives=tmp_path / "alarms")
    assert (len(dataset.samples), dataset.skipped) == (4, ())
