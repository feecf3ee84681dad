"""Boxes land on their own image, and splits stay apart."""

import os
import unicodedata

import pytest

from hmax.errors import DatasetError
from tests.datasets import writers
from tests.datasets.writers import WRITERS, boxes_in, lay_out, load, read_back, reasons


def table(*names):
    """The label of each box is its row's number."""
    rows = (f'"{name}",{number},30,20,150,100' for number, name in enumerate(names))
    return "\n".join(["image,label,x1,y1,x2,y2", *rows])


def voc(label, filename=""):
    box = "<bndbox><xmin>31</xmin><ymin>21</ymin><xmax>150</xmax><ymax>100</ymax></bndbox>"
    return (
        f"<annotation><filename>{filename}</filename><object><name>{label}</name>{box}</object>"
        "</annotation>"
    )


def yolo(label):
    return f"{label} .3 .3 .4 .4"


def labels_in(path, purpose="train"):
    return {image: [box[0] for box in boxes] for image, boxes in boxes_in(path, purpose).items()}


@pytest.mark.parametrize(
    "written",
    [
        "C:\\Users\\me\\cam1\\CAFÉ (1).JPG",
        unicodedata.normalize("NFD", "cam1/café (1).jpg"),
        "cam1/caf%C3%A9%20(1).jpg",
        "file:///home/me/cam1/caf%C3%A9%20(1).jpg",
        "https://bucket.example/cam1/caf%C3%A9%20(1).jpg?signature=a/b.c",
        "/data/local-files/?d=cam1%5Ccaf%C3%A9+%281%29.jpg",
        "cam1/café (1)",
    ],
)
def test_any_spelling_of_a_path_finds_its_image(tmp_path, written):
    lay_out(tmp_path, ["all/cam1/café (1).jpg", "all/cam2/café (1).jpg"], {"t.csv": table(written)})
    assert labels_in(tmp_path) == {"all/cam1/café (1).jpg": ["0"]}


def test_an_upload_is_found_by_the_name_it_had(tmp_path):
    uploads = table("/data/upload/3/0fa1b2c3-my_cat_1.jpg", "12345678-dog.jpg")
    files = {"uploads.csv": uploads, "dated.csv": table("my cat (1).jpg", "20260101-dog.jpg")}
    lay_out(tmp_path, ["my cat (1).jpg", "dog.jpg"], files)
    assert labels_in(tmp_path / "uploads.csv") == {"my cat (1).jpg": ["0"], "dog.jpg": ["1"]}
    assert labels_in(tmp_path / "dated.csv") == {"my cat (1).jpg": ["0"]}


@pytest.mark.parametrize(
    ("images", "names", "found"),
    [
        ("p/a.jpg p/old/a.jpg", ["a.jpg", "old/a.jpg"], {"p/a.jpg": ["0"], "p/old/a.jpg": ["1"]}),
        ("p/old/a.jpg", ["a.jpg", "old/a.jpg"], {"p/old/a.jpg": ["1"]}),
        ("p/a.jpg", ["cam1/a.jpg", "cam2/a.jpg"], {}),
        ("cam2/a.jpg cam1/b.jpg", ["cam1/a.jpg"], {}),
        ("cam2/a.jpg cam2/b.jpg", ["cam1/a.jpg", "cam2/b.jpg"], {"cam2/b.jpg": ["1"]}),
        ("x/images/b.jpg y/images/a.jpg", ["/mnt/x/images/a.jpg"], {}),
        ("x/a.jpg y/a.jpg", ["a.jpg"], {}),
        ("a.jpg", ["a.png", "a.jpg"], {"a.jpg": ["1"]}),
        ("a.jpg", ["a.1"], {}),
        ("masks/a.png", ["a.jpg"], {}),
        ("train/a.jpg", ["test/a.jpg"], {}),
    ],
)
def test_a_name_serves_only_if_nothing_else_could_be_meant(tmp_path, images, names, found):
    lay_out(tmp_path, f"{images} z.jpg", {"t.csv": table(*names, "z.jpg")})
    assert labels_in(tmp_path) == found | {"z.jpg": [str(len(names))]}
    assert len(reasons(tmp_path / "t.csv")) == len(names) - len(found)


@pytest.mark.parametrize(("suffix", "text"), [("xml", voc), ("txt", yolo)])
@pytest.mark.parametrize(
    ("images", "files", "found"),
    [
        ("a.jpg a.1.jpg", "a a.1", {"a.jpg": ["0"], "a.1.jpg": ["1"]}),
        ("a.jpg", "a a.1", {"a.jpg": ["0"]}),
        ("i/x/f.jpg i/y/f.jpg", "l/x/f l/y/f", {"i/x/f.jpg": ["0"], "i/y/f.jpg": ["1"]}),
        ("i/y/f.jpg", "l/x/f l/y/f", {"i/y/f.jpg": ["1"]}),
        ("x/i/f.jpg y/i/f.jpg", "x/l/f y/l/f", {"x/i/f.jpg": ["0"], "y/i/f.jpg": ["1"]}),
        ("x/i/g.jpg y/i/f.jpg", "x/l/g x/l/f", {"x/i/g.jpg": ["0"]}),
        ("images/f.jpg runs/f.jpg", "labels/f", {"images/f.jpg": ["0"]}),
        (
            "images/y/f.jpg images/z/g.jpg",
            "labels/y/f labels/x/g",
            {"images/y/f.jpg": ["0"]},
        ),
        ("images/f.jpg masks/g.png", "labels/f labels/g", {"images/f.jpg": ["0"]}),
        ("f.jpg", "f backup/f", {"f.jpg": ["0"]}),
        ("a.jpg a.png b.jpg", "b a", {"b.jpg": ["0"]}),
    ],
)
def test_a_label_file_pairs_by_its_whole_path(tmp_path, images, files, found, suffix, text):
    files = {f"{name}.{suffix}": text(number) for number, name in enumerate(files.split())}
    assert labels_in(lay_out(tmp_path, images, files)) == found
    assert len(reasons(tmp_path)) == len(images.split()) + len(files) - 2 * len(found)


def test_a_copied_label_file_does_not_add_to_the_image_that_it_still_names(tmp_path):
    files = {f"{name}.xml": voc(name, "a.jpg") for name in ("a", "renamed", "orphan")}
    lay_out(tmp_path, "a.jpg renamed.jpg", files)
    assert labels_in(tmp_path) == {"a.jpg": ["a"], "renamed.jpg": ["renamed"]}
    assert list(reasons(tmp_path)) == ["orphan.xml"]


@pytest.mark.parametrize("writer", WRITERS)
def test_the_working_folder_makes_no_difference(tmp_path, monkeypatch, writer):
    written = writer(tmp_path / "train/images")
    expected = read_back(load(written))
    for folder in [tmp_path, *tmp_path.rglob("*/")]:
        monkeypatch.chdir(folder)
        dataset = load(os.path.relpath(written))
        assert (read_back(dataset), dataset.skipped) == (expected, ())
        assert all(sample.path.is_file() for sample in dataset.samples)


def test_voc_lists_name_whole_paths(tmp_path):
    files = {f"Annotations/{name}/f.xml": voc(name, f"{name}/f.jpg") for name in "xyz"}
    lists = {"ImageSets/Main/train.txt": "x/f\nf", "ImageSets/Main/val.txt": "y\\f.jpg"}
    lay_out(tmp_path, [f"JPEGImages/{name}/f.jpg" for name in "xyz"], files | lists)
    assert labels_in(tmp_path) == {"JPEGImages/x/f.jpg": ["x"]}
    assert labels_in(tmp_path, "evaluate") == {"JPEGImages/y/f.jpg": ["y"]}
    assert set(reasons(tmp_path)) == {"f", "JPEGImages/z/f.jpg"}


def yolo_set(root, config, *names):
    labels = {f"{name.replace('images', 'labels')}.txt": yolo(0) for name in names}
    files = labels | {"set/data.yaml": f"{config}\nnames: [cat]"}
    return lay_out(root, [f"{name}.jpg" for name in names], files) / "set/data.yaml"


@pytest.mark.parametrize(
    "config",
    [
        "train: ../train/images\nval: ../valid/images",
        "train: /mnt/day1/images\nval: /mnt/day2/images",
        "train: ../train/images",
    ],
)
def test_a_split_that_is_not_there_is_not_taken_for_another_folder(tmp_path, config):
    with pytest.raises(DatasetError, match="the train split, was not found"):
        load(yolo_set(tmp_path, config, "set/images/train/a", "set/images/valid/b"))


def test_roboflows_paths_stay_in_their_own_export(tmp_path):
    config = "train: ../train/images\nval: ../valid/images"
    file = yolo_set(tmp_path, config, "set/train/images/a", "train/images/b", "valid/images/c")
    assert list(boxes_in(file)) == ["train/images/a.jpg"]
    assert "was not found" in reasons(file)["the val split"]
    with pytest.raises(DatasetError, match="the val split, was not found"):
        load(file, "evaluate")


def test_an_image_that_is_held_out_is_not_trained_on(tmp_path):
    files = {"train.csv": table("a.jpg", "b.jpg"), "val.csv": table("link.jpg", "c.jpg")}
    (lay_out(tmp_path, "a.jpg b.jpg c.jpg", files) / "link.jpg").symlink_to("b.jpg")
    assert list(boxes_in(tmp_path)) == ["a.jpg"]
    assert reasons(tmp_path) == {"b.jpg": "is also in the val split"}
    assert list(boxes_in(tmp_path, "evaluate")) == ["link.jpg", "c.jpg"]


def test_the_training_images_do_not_pass_for_validation(tmp_path):
    file = yolo_set(tmp_path, "train: images\nval: ./images/", "set/images/a")
    assert len(load(file).samples) == len(load(file, "evaluate", split="train").samples) == 1
    with pytest.raises(DatasetError, match="every image of the val split is also in train"):
        load(file, "evaluate")


def test_an_image_in_two_sources_is_one_sample_and_no_negative(tmp_path):
    cats = writers.coco(tmp_path, {"a": [("cat", 1, 1, 50, 50)]})
    dogs = writers.table(tmp_path, {"a": [("dog", 60, 1, 99, 50)]})
    dataset = load([cats, dogs, cats], negatives=tmp_path / "images")
    (sample,) = dataset.samples
    assert (sample.labels, sample.annotated) == (("cat", "dog"), {"cat", "dog"})
    assert "is no negative" in str(*dataset.skipped)


def test_validation_labels_do_not_take_the_training_images_of_the_same_names(tmp_path):
    files = {"train.csv": table("a.jpg", "b.jpg"), "val.csv": table("a.jpg", "c.jpg")}
    lay_out(tmp_path, "train/a.jpg train/b.jpg train/c.jpg", files | {"valid/t.txt": "notes"})
    assert list(boxes_in(tmp_path)) == ["train/a.jpg", "train/b.jpg"]
    assert list(boxes_in(tmp_path, "evaluate")) == ["train/c.jpg"]
    with pytest.raises(DatasetError, match="image not found"):
        load((tmp_path / "val.csv").rename(tmp_path / "valid/t.csv"), "evaluate")


@pytest.mark.parametrize("config", ["train: images/train\nval: images/val", "train: ["])
def test_a_folder_is_not_read_without_its_yolo_configuration(tmp_path, config):
    with pytest.raises(DatasetError, match=r"was not found|not valid YAML"):
        load(yolo_set(tmp_path, config, "set/images/a").parent)


def test_only_a_yolo_images_own_text_file_labels_it(tmp_path):
    file = yolo_set(tmp_path, "train: images", "set/images/a")
    strays = {"images/a.txt": "", "runs/labels/b.txt": yolo(0), "c.xml": "<annotation/>"}
    lay_out(file.parent, "images/b.jpg images/c.jpg images/d.jpg images/e.jpg", strays)
    (file.parent / "labels/d.txt").symlink_to("gone")
    assert labels_in(file) == {"images/a.jpg": ["cat"], "images/e.jpg": []}


@pytest.mark.parametrize("prefix", ["", "autosplit_"])
def test_splits_may_be_links_and_lists(tmp_path, prefix):
    files = {f"labels/{name}/a.txt": yolo(label) for label, name in enumerate("xy")}
    lists = {f"{prefix}train.txt": "./images/x/a.jpg", f"{prefix}val.txt": "./images/y/a.jpg"}
    (lay_out(tmp_path, "raw/1/a.jpg raw/2/a.jpg", files | lists) / "images").mkdir()
    for name, target in (("x", "../raw/1"), ("y", "../raw/2")):
        (tmp_path / "images" / name).symlink_to(target)
    assert labels_in(tmp_path) == {"images/x/a.jpg": ["0"]}
    assert labels_in(tmp_path, "evaluate") == {"images/y/a.jpg": ["1"]}
    assert not reasons(tmp_path)


def test_a_folder_beside_the_splits_of_crops_does_not_make_them_classes(tmp_path):
    lay_out(tmp_path, "train/cat/1.png val/cat/2.png background/3.png", {})
    assert labels_in(tmp_path) == {"train/cat/1.png": ["cat"]}
    assert list(reasons(tmp_path)) == ["background/3.png"]
