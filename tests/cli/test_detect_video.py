import cv2
import numpy as np
import pytest

from hmax.batch.video import read_frames
from tests.cli.running import records, run

pytestmark = pytest.mark.usefixtures("blobs")


def film(path, codec="MJPG"):
    """20 frames at 10 a second, in which a blob moves 8 pixels a frame."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 10, (320, 240))
    for number in range(20):
        frame = np.zeros((240, 320, 3), np.uint8)
        frame[80:160, 8 * number : 8 * number + 96] = 255
        writer.write(frame)
    writer.release()
    return path


def detect(*arguments):
    return run("detect", "--model", "blobs", *arguments)


@pytest.mark.parametrize(("name", "codec"), [("clip.AVI", "MJPG"), ("é 100%d.mp4", "mp4v")])
def test_a_line_for_every_nth_frame_with_its_time(tmp_path, photo, name, codec):
    result = detect(film(tmp_path / name, codec), photo, "--every", 6)
    *frames, still = records(result.stdout)
    assert result.exit_code == 0
    assert [(line["frame"], line["time"]) for line in frames] == [
        (n, n / 10) for n in (0, 6, 12, 18)
    ]
    assert [line["detections"][0]["box"]["x_min"] for line in frames] == [0, 48, 96, 144]
    assert "frame" not in still


def test_the_drawn_video_is_whole_and_as_long_even_after_resuming(tmp_path):
    out = tmp_path / "out.jsonl"
    arguments = [film(tmp_path / "clip.avi"), "--every", 2, "--draw", tmp_path / "drawn"]
    detect(*arguments, "--output", out)
    whole = out.read_text()
    out.write_text(whole[: len(whole) // 2])
    detect(*arguments, "--output", out)
    assert records(out.read_text()) == records(whole)
    drawn = list(read_frames(str(tmp_path / "drawn/clip.mp4"), 1))
    assert [frame.seconds for frame, _, _ in drawn] == [n / 5 for n in range(10)]
    for _, pixels, _ in drawn:
        red, _, blue = pixels[70].astype(int).T  # through the caption, which is blue
        assert (blue - red > 80).sum() > 10


@pytest.mark.parametrize(
    ("share", "message"), [(0, "not a video"), (0.6, "cut off or damaged after"), (None, "No such")]
)
def test_a_bad_video_gets_an_error_line(tmp_path, photo, share, message):
    content = film(tmp_path / "good.avi").read_bytes()
    if share is not None:
        (tmp_path / "bad.avi").write_bytes(content[: int(share * len(content))])
    result = detect(tmp_path / "bad.avi", photo)
    assert result.exit_code == 1
    assert message in records(result.stdout)[-2]["error"]
