import cv2
import numpy as np
import pytest

from hmax.errors import ImageError
from hmax.images import read_grey
from hmax.labelling.frames import frames_folder


def frames_of(video):
    return frames_folder(video, lambda *_: None, lambda _: None)


@pytest.fixture
def video(tmp_path):
    """A still camera with noise. A small thing is at each of three places for 20 frames."""
    path, rng = tmp_path / "yard.avi", np.random.default_rng(0)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (320, 240))
    for number in range(60):
        frame = rng.integers(90, 110, (240, 320, 3), np.uint8)
        frame[100:120, 100 * (number // 20) :][:, :20] = 255
        writer.write(frame)
    writer.release()
    return path


def test_each_different_view_is_taken_once_and_a_second_run_reuses_them(video):
    folder = frames_of(video)
    files = sorted(folder.glob("*.jpg"))
    assert folder == video.with_name("yard-frames")
    assert [(read_grey(file)[110] > 200).argmax() for file in files] == [0, 100, 200]
    files[0].unlink()
    assert frames_of(video) == folder
    assert sorted(folder.glob("*.jpg")) == files[1:]


def test_a_folder_of_that_name_is_left_alone(video):
    (theirs := video.with_name("yard-frames")).mkdir()
    assert frames_of(video).name == "yard-frames-2"
    assert list(theirs.iterdir()) == []


def test_a_file_that_is_no_video_leaves_nothing(tmp_path):
    (fake := tmp_path / "clip.mp4").write_text("words")
    with pytest.raises(ImageError, match="not a video"):
        frames_of(fake)
    assert list(tmp_path.iterdir()) == [fake]
