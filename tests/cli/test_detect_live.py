import json
import signal
import subprocess
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.serving import HMAX
from tests.cli.running import records, run
from tests.video.cameras import HANG_UP, PASSWORD, camera_on_loopback, frame


@pytest.fixture
def camera():
    with camera_on_loopback() as camera:
        camera.files["/photo.jpg"] = frame(64)
        yield camera


def detect(*arguments):
    return run("detect", "--model", "blobs", "--min-confidence", 0.1, *arguments)


def test_a_stream_runs_until_ctrl_c_and_never_shows_the_password(camera, monkeypatch):
    monkeypatch.setenv("OPENCV_FFMPEG_LOGLEVEL", "56")
    monkeypatch.setenv("OPENCV_LOG_LEVEL", "DEBUG")
    camera.send(*[0] * 50, HANG_UP, *[96] * 100)
    command = [*HMAX, "detect", f"{camera.url}/live?pwd={PASSWORD}", "--model", "uiuc-car"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes) as process:
        text = ""
        for line in process.stdout:
            text += line
            if line.startswith("{") and (last := json.loads(line))["frame"] >= 50:
                break
        process.send_signal(signal.SIGINT)
        text += process.stdout.read()
    assert process.returncode == 130
    assert last["image"] == f"{camera.name}/live?***"
    assert abs(datetime.now(UTC) - datetime.fromisoformat(last["received"])).days == 0
    assert "is back." in text
    assert PASSWORD not in text


@pytest.mark.usefixtures("blobs")
class TestInProcess:
    def test_a_photo_gives_one_line_and_runs_append(self, camera, tmp_path):
        out, drawn = tmp_path / "out.jsonl", tmp_path / "drawn"
        for _ in range(2):
            result = detect(f"{camera.url}/photo.jpg", "--output", out, "--draw", drawn)
            assert result.exit_code == 0
        lines = records(out.read_text())
        assert [line["image"] for line in lines] == [f"{camera.name}/photo.jpg"] * 2
        assert lines[0]["detections"][0]["box"]["x_min"] == pytest.approx(64, abs=1)
        with Image.open(drawn / "live.jpg") as picture:
            assert picture.size == (400, 120)
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        assert not any(PASSWORD.encode() in path.read_bytes() for path in files)

    def test_a_recording_gives_every_frame_and_ends(self, camera, tmp_path):
        path = tmp_path / "clip.avi"
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (64, 48))
        for _ in range(30):
            writer.write(np.zeros((48, 64, 3), np.uint8))
        writer.release()
        camera.files["/clip.avi"] = path.read_bytes()
        lines = records(detect(f"{camera.url}/clip.avi", "--every", 3).stdout)
        assert [(line["frame"], line["time"]) for line in lines] == [
            (number, number / 10) for number in range(0, 30, 3)
        ]

    def test_a_wrong_password_fails_at_once(self, camera):
        result = detect(camera.url.replace(PASSWORD, "letmein"))
        assert result.exit_code == 1
        assert f"{camera.name} gives no picture" in result.output
        assert "letmein" not in result.output

    @pytest.mark.parametrize(
        "more", [["--format", "coco"], ["photo.jpg"], ["--region", "500,500,600,600"]]
    )
    def test_what_cannot_work_is_refused(self, camera, more):
        result = detect(f"{camera.url}/photo.jpg", *more)
        assert result.exit_code in (1, 2)
        assert result.output.startswith("Error: ")
        assert PASSWORD not in result.output

    def test_a_number_before_a_stream_does_not_make_a_file_of_it(self, camera):
        result = detect("7", camera.url)
        assert result.exit_code == 2
        assert PASSWORD not in result.output

    def test_another_scheme_is_refused(self, camera):
        result = detect(camera.url.replace("http", "ftp"))
        assert result.exit_code == 2
        assert "a stream starts with rtsp://" in result.output
        assert PASSWORD not in result.output
