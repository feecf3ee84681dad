"""`--output` and `--draw`."""

import json

import numpy as np
import pytest
from PIL import Image

from hmax.images import read_rgb
from tests.blobs import BlobModel, blob_model, paint
from tests.cli.running import records, run
from tests.images.pictures import rotated

pytestmark = pytest.mark.usefixtures("blobs")


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return [paint(tmp_path / f"in/{n}.png", (50, 50, 60 + n, 90, 255)) for n in range(12)]


@pytest.fixture
def searches(monkeypatch):
    """The blobs' widths in the images that were searched. A width in `stop_at` is Ctrl-C."""
    search = BlobModel.search

    class Searches(list):
        stop_at = ()

    def counted(model, grey, options):
        searches.append(int(np.count_nonzero(grey.any(axis=0))))
        if searches[-1] in searches.stop_at:
            raise KeyboardInterrupt
        return search(model, grey, options)

    searches = Searches()
    monkeypatch.setattr(BlobModel, "search", counted)
    return searches


def detect(*arguments):
    return run("detect", "--model", "blobs", *arguments)


@pytest.mark.parametrize(("whole_lines", "more_bytes"), [(0, 0), (0, 4), (5, 0), (5, 60), (6, -1)])
def test_it_goes_on_from_any_cut(tmp_path, photos, searches, whole_lines, more_bytes):
    photos[2].write_bytes(b"junk")
    inputs, out = ["in", "in/3.png"], tmp_path / "out.jsonl"
    expected = detect(*inputs).stdout
    assert detect(*inputs, "--output", out).stdout == ""
    lines = out.read_bytes().splitlines(keepends=True)
    out.write_bytes(b"".join(lines)[: len(b"".join(lines[:whole_lines])) + more_bytes])
    searches.clear()
    assert detect(*inputs, "--output", out).exit_code == 1
    assert records(out.read_text()) == records(expected)
    assert len(searches) == (8 if whole_lines else 12)


def test_a_finished_run_searches_only_new_images_however_the_folder_is_spelt(tmp_path, searches):
    detect("in", "--output", "out.jsonl")
    paint(tmp_path / "in/0a.png", (0, 0, 77, 9, 255))
    searches.clear()
    assert detect(tmp_path / "in", "--output", "out.jsonl").exit_code == 0
    assert searches == [77]
    assert len(records((tmp_path / "out.jsonl").read_text())) == 13


def test_coco_output_is_resumed_too(tmp_path, searches):
    arguments = ["in", "--format", "coco"]
    expected = json.loads(detect(*arguments).stdout)
    searches.stop_at = [16]
    assert detect(*arguments, "--output", "out.json").exit_code != 0
    searches.stop_at = searches[:] = []
    detect(*arguments, "--output", "out.json")
    assert sorted(searches) == list(range(16, 22))
    assert json.loads((tmp_path / "out.json").read_text()) == expected
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out.json"]


@pytest.mark.parametrize("output_format", ["jsonl", "coco"])
@pytest.mark.parametrize(
    "content", ['{"images": []}', "notes\n", '{"image": "a.jpg", "mine": 1}\n']
)
def test_someone_elses_file_is_left_alone(tmp_path, content, output_format):
    (tmp_path / "out").write_text(content)
    result = detect("in", "--output", "out", "--format", output_format)
    assert "out exists" in result.stderr
    assert (tmp_path / "out").read_text() == content


def test_two_models_or_two_sets_of_options_are_not_mixed(tmp_path):
    detect("in/0.png", "--output", "out")
    before = (tmp_path / "out").read_text()
    assert "other options" in detect("in", "--output", "out", "--min-confidence", 0).stderr
    blob_model("cat").save("cats.safetensors")
    assert "another model" in detect("in", "--output", "out", "--model", "cats.safetensors").stderr
    assert (tmp_path / "out").read_text() == before


def test_two_runs_do_not_share_a_file(tmp_path):
    fcntl = pytest.importorskip("fcntl")
    with (tmp_path / "out").open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "Another run" in detect("in", "--output", "out").stderr


def is_coloured(pixel):
    return np.ptp(pixel) > 60


def test_boxes_are_drawn_on_the_upright_photo(tmp_path, photo):
    with Image.open(photo) as upright:
        (tmp_path / "turned.jpg").write_bytes(rotated(upright, 6))
    detect("turned.jpg", "--draw", "drawn")
    drawn = read_rgb("drawn/turned.jpg")
    assert drawn.shape == (200, 300, 3)
    assert any(map(is_coloured, drawn[176:184, 200]))
    assert not any(map(is_coloured, drawn[130:160, 200]))


def test_drawings_do_not_overwrite_each_other_or_feed_the_next_run(tmp_path):
    for name in ("more/a/1.png", "more/b/1.png", "more/b/1.pgm"):
        paint(tmp_path / name)
    for _ in range(2):
        assert len(records(detect("more", "--draw", "more/drawn").stdout)) == 3
    assert len(list(tmp_path.glob("more/drawn/*/*.png"))) == 3


@pytest.mark.parametrize("folder", ["in", "link"])
def test_originals_are_never_drawn_over(tmp_path, photos, folder):
    (tmp_path / "link").symlink_to("in")
    before = photos[0].read_bytes()
    assert "originals" in detect("in", "--draw", folder).stderr
    assert photos[0].read_bytes() == before
