import os

from hmax.images import list_folder
from tests.images.pictures import picture, saved


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_images_are_in_natural_order(tmp_path):
    touch(tmp_path, "10.JPG", "2.png", "a/1.heic", "notes.txt", "._2.png", ".git/HEAD")
    folder = list_folder(tmp_path)
    assert folder.images == [tmp_path / name for name in ("2.png", "10.JPG", "a/1.heic")]
    assert (folder.others, folder.passed_over) == ([tmp_path / "notes.txt"], {})


def test_each_image_that_is_left_out_has_a_reason(tmp_path, closed):
    touch(tmp_path, ".1.png", ".cache/3.png", "raw.CR2", "private/4.png")
    (tmp_path / "5.jpg_large").write_bytes(saved(picture(), "JPEG"))
    (tmp_path / "unmounted").symlink_to("gone")
    os.mkfifo(tmp_path / "pipe.jpg")
    closed(tmp_path / "private")
    folder = list_folder(tmp_path)
    names = {path.name for path in folder.passed_over}
    assert names == {".1.png", ".cache", "raw.CR2", "5.jpg_large", "unmounted", "pipe.jpg"}
    assert folder.unreadable == {tmp_path / "private": "cannot be opened: Permission denied"}
    assert folder.images == []


def test_links_to_folders_are_followed_once(tmp_path):
    touch(tmp_path, "listed/own/1.png", "elsewhere/2.png", "beside.png")
    links = {"a": "../elsewhere", "b": "../elsewhere", "latest": "own", "up": "..", "loop": "loop"}
    for name, target in links.items():
        (tmp_path / "listed" / name).symlink_to(target)
    folder = list_folder(tmp_path / "listed")
    assert folder.images == [tmp_path / "listed/a/2.png", tmp_path / "listed/own/1.png"]
    assert {path.name for path in folder.passed_over} == {"b", "latest", "up", "loop"}
