"""Data as people really have it: what can be used is, and the rest is listed."""

import numpy as np
import pytest
from PIL import Image

from hmax.datasets import load_dataset
from hmax.errors import DatasetError
from tests.blobs import paint
from tests.datasets import writers
from tests.datasets.writers import BOXES, photos, read_back
from tests.images.pictures import STORED_TURNS, picture, rotated, saved


def load(*paths, **options):
    return load_dataset(paths, purpose="train", **options)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "is empty"),
        (b"text", "not an image"),
        (saved(picture().resize((300, 200)), "JPEG")[:-900], "cut off"),
        (saved(picture().resize((200, 200)), "JPEG"), "its boxes are for 300×200"),
    ],
    ids=range(4),
)
def test_one_bad_image_is_skipped_with_the_reason(tmp_path, content, reason):
    file = writers.coco(tmp_path)
    (tmp_path / "images/b.jpg").write_bytes(content)
    dataset = load(file)
    assert list(read_back(dataset)) == ["a", "c"]
    (skipped,) = dataset.skipped
    assert skipped.file.endswith("b.jpg")
    assert reason in skipped.reason


@pytest.mark.parametrize(("mode", "kind"), [("RGBA", "PNG"), ("CMYK", "JPEG"), ("P", "GIF")])
def test_any_colour_mode_is_kept(tmp_path, mode, kind):
    file = writers.coco(tmp_path)
    (tmp_path / "images/b.jpg").write_bytes(saved(Image.new(mode, (300, 200)), kind))
    assert read_back(load(file)) == BOXES


def test_boxes_follow_an_image_that_was_resized(tmp_path):
    file = writers.coco(tmp_path)
    paint(tmp_path / "images/b.jpg", size=(150, 100))
    assert read_back(load(file))["b"] == [("cat", 30, 20, 60, 80)]


@pytest.mark.parametrize("orientation", STORED_TURNS)
def test_boxes_drawn_on_the_upright_photo_stay(tmp_path, orientation):
    file = writers.coco(tmp_path)
    (tmp_path / "images/a.jpg").write_bytes(rotated(Image.new("L", (300, 200)), orientation))
    assert read_back(load(file)) == BOXES


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("stated_size", [(200, 300), (0, 0)])
def test_boxes_drawn_by_a_tool_that_ignores_exif_are_turned(tmp_path, orientation, stated_size):
    upright_boxes = [("cat", 10, 20, 40, 100), ("cat", 250, 30, 280, 60)]
    blank = np.zeros((200, 300), np.uint8)

    def as_stored(x0, y0, x1, y1):
        pixels = blank.copy()
        pixels[y0:y1, x0:x1] = 1
        return Image.fromarray(pixels).transpose(STORED_TURNS[orientation]).getbbox()

    stored = [("cat", *as_stored(*box[1:])) for box in upright_boxes]
    file = writers.coco(tmp_path, {"a": stored}, size=stated_size)
    (tmp_path / "images/a.jpg").write_bytes(rotated(Image.fromarray(blank), orientation))
    assert read_back(load(file)) == {"a": upright_boxes}


@pytest.mark.parametrize(
    ("box", "reason"),
    [
        ((50, 50, 50, 90), "is empty"),
        ((400, 0, 450, 50), "lies outside the image"),
        ((1, 2, "?", 40), "does not have four numbers"),
        ((1, 2, "inf", 40), "does not have four numbers"),
    ],
)
def test_a_bad_box_is_skipped_and_its_image_gives_no_negatives(tmp_path, box, reason):
    dataset = load(writers.table(tmp_path, BOXES | {"b": [*BOXES["b"], ("dog", *box)]}))
    assert read_back(dataset) == BOXES
    assert [sample.annotated for sample in dataset.samples] == [
        {"cat", "dog"},
        {"cat"},
        {"cat", "dog"},
    ]
    assert f"b.jpg: boxes.csv line 5 (dog) {reason}" in str(*dataset.skipped)


def test_long_overhanging_and_whole_image_boxes_are_kept(tmp_path):
    boxes = {
        "a": [("cat", 2, 50, 299, 60), ("cat", -20, 100, 50, 220)],
        "b": [("cat", 0, 0, 300, 200)],
    }
    assert read_back(load(writers.coco(tmp_path, boxes))) == boxes


def test_one_damaged_xml_file_is_skipped(tmp_path):
    (writers.voc(tmp_path) / "Annotations/b.xml").write_text("<annotation><obj")
    dataset = load(tmp_path)
    assert list(read_back(dataset)) == ["a", "c"]
    assert "b.xml: not valid XML" in str(*dataset.skipped)


@pytest.mark.parametrize("flag", ["iscrowd", "ignore"])
def test_crowds_are_ignored(tmp_path, flag):
    dataset = load(writers.coco(tmp_path, dog={flag: 1}))
    assert dataset.samples[0].ignored.tolist() == [False, True]
    assert dataset.labels == ("cat",)


def test_difficult_objects_are_ignored(tmp_path):
    file = writers.voc(tmp_path) / "Annotations/a.xml"
    file.write_text(file.read_text().replace("<difficult>0", "<difficult>1", 1))
    assert load(tmp_path).samples[0].ignored.tolist() == [True, False]


def test_each_source_gives_negatives_only_for_its_own_labels(tmp_path):
    pets = writers.coco(tmp_path / "pets")
    birds = writers.voc(
        tmp_path / "birds", {"d": [("bird", 1, 1, 50, 50), ("kitten", 60, 1, 99, 50)]}
    )
    photos(tmp_path / "empty", "e")
    dataset = load(
        pets, birds, rename={"kitten": "cat"}, labels=["cat", "bird"], negatives=tmp_path / "empty"
    )
    by_name = {sample.path.stem: sample for sample in dataset.samples}
    assert dataset.labels == ("cat", "bird")
    assert (by_name["a"].labels, by_name["a"].annotated) == (("cat",), {"cat"})
    assert (by_name["d"].labels, by_name["d"].annotated) == (("bird", "cat"), {"bird", "cat"})
    assert (by_name["e"].labels, by_name["e"].annotated) == ((), {"bird", "cat"})


def test_it_refuses_when_nothing_is_left(tmp_path):
    with pytest.raises(DatasetError, match=r"No usable box.*is empty"):
        load(writers.coco(tmp_path, {"a": [("cat", 5, 5, 5, 5)]}))
