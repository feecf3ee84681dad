import json
import subprocess
import sys
from pathlib import Path

import pytest

import hmax
from hmax.datasets import load_dataset
from tests.blobs import paint
from tests.cli.running import records, run

pytestmark = pytest.mark.usefixtures("blobs")


def detect(*arguments):
    return run("detect", *arguments, "--model", "blobs")


def test_it_prints_what_python_returns(photo):
    expected = hmax.load("blobs").detect(photo, min_confidence=0.1, max_size=70)
    result = detect(photo, "--min-confidence", 0.1, "--max-size", 70)
    assert len(expected.detections) == 2
    assert records(result.stdout) == [
        {"image": str(photo), **expected.model_dump(exclude={"elapsed_ms"})}
    ]


def test_a_failure_gets_a_line_and_the_rest_go_on_in_order(tmp_path):
    paths = [paint(tmp_path / f"{n}.png", (0, 0, n + 1, 9, 255)) for n in range(40)]
    paths[7].write_bytes(b"")
    result = detect(tmp_path, "missing.jpg")
    lines = records(result.stdout)
    assert result.exit_code == 1
    assert [line["image"] for line in lines] == [*map(str, paths), "missing.jpg"]
    assert "is empty" in lines[7]["error"]
    assert "No such file" in lines[40]["error"]
    assert lines[39]["detections"][0]["box"]["x_max"] == 40


def test_a_folder_without_images_is_an_error(tmp_path):
    assert "no images" in records(detect(tmp_path).stdout)[0]["error"]


def test_coco_output(photo):
    document = json.loads(detect(photo, "--format", "coco").stdout)
    assert document["images"] == [{"id": 1, "file_name": str(photo), "width": 300, "height": 200}]
    assert [(box["bbox"], box["score"]) for box in document["annotations"]] == [
        ([10, 20, 100, 40], 1),
        ([150, 100, 100, 80], 0.8),
    ]


def test_uiuc_output(tmp_path):
    image = paint(tmp_path / "test-12.pgm", (10, 20, 110, 60, 255))
    assert detect(image, "--format", "uiuc").stdout == "12: (20,10,100)\n"
    one_scale = detect(image, "--format", "uiuc", "--min-size", 58, "--max-size", 69)
    assert one_scale.stdout == "12: (20,10)\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "nope"], "the models are: blobs"),
        (["--model", "blobs", "--labels", "dog"], "no label 'dog'"),
        (["--model", "blobs", "--min-confidence", "80"], "min_confidence"),
    ],
)
def test_a_bad_option_stops_it_with_one_message(photo, arguments, message):
    result = run("detect", photo, *arguments)
    assert (result.exit_code != 0, result.stdout) == (True, "")
    assert message in result.stderr


def test_an_option_cannot_have_two_values(photo):
    assert detect(photo, "--model=blobs", "--label", "car", "--labels", "bus").exit_code == 0
    result = detect(photo, "--min-confidence", 0.1, "--min-confidence=0.9")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "--min-confidence is given twice" in result.stderr


def test_a_coco_file_has_what_labelling_tools_need_and_reads_back(tmp_path, photo, monkeypatch):
    monkeypatch.chdir(tmp_path)
    detect(photo, "--format", "coco", "--output", "out/boxes.json")
    document = json.loads((tmp_path / "out/boxes.json").read_text())
    assert document["images"][0]["file_name"] == "../photo.png"
    assert all(box["segmentation"] == [] for box in document["annotations"])
    (sample,) = load_dataset("out/boxes.json", purpose="train").samples
    assert sample.boxes.tolist() == [[10, 20, 110, 60], [150, 100, 250, 180]]


def test_uiuc_output_has_a_line_for_an_empty_or_a_failed_image(tmp_path):
    paint(tmp_path / "test-0.pgm")
    (tmp_path / "test-1.pgm").touch()
    paint(tmp_path / "test-2.pgm", (10, 20, 110, 60, 255))
    result = detect(tmp_path, "--format", "uiuc")
    assert (result.stdout, result.exit_code) == ("0:\n1:\n2: (20,10,100)\n", 1)


def test_what_a_folder_holds_is_searched_or_named(tmp_path, photo, closed):
    (tmp_path / "download").write_bytes(photo.read_bytes())
    (tmp_path / "clip.mp4").touch()
    closed(paint(tmp_path / "private/1.png").parent)
    result = detect(tmp_path)
    found, failed = records(result.stdout)
    assert (result.exit_code, found["image"]) == (1, str(photo))
    assert "private cannot be opened: Permission denied" in failed["error"]
    assert "download: is an image" in result.stderr
    assert "clip.mp4: is a video" in result.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["models"], ["--help"], ["detect", "missing.jpg"]])
def test_a_full_standard_output_is_a_one_line_error(arguments):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "hmax", *arguments]
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    message = "Error: Cannot write to standard output: No space left on device.\n"
    assert (ended.returncode, ended.stderr) == (1, message)
