import threading
from contextlib import closing

import cv2
import numpy as np
import pytest

from hmax.video import live
from hmax.video.live import LiveSource
from tests.video.cameras import HANG_UP, camera_on_loopback


@pytest.fixture
def camera():
    with camera_on_loopback() as camera:
        yield camera


def place_of(frame):
    return int(np.flatnonzero(frame.pixels[50, :, 2] > 128)[0])


def test_a_slow_reader_gets_the_newest_frame(camera):
    lost = threading.Event()
    with closing(LiveSource(camera.url, lambda _: lost.set()).frames()) as frames:
        camera.send(*[0] * 100)
        first = next(frames)
        camera.send(*range(0, 200, 8), HANG_UP)
        assert lost.wait(30)
        newest = next(frames)
        camera.send(HANG_UP)
    assert (place_of(first), place_of(newest), newest.number) == (0, 192, 124)
    assert newest.pixels[50, 210].tolist() == pytest.approx([0, 128, 255], abs=4)


@pytest.mark.parametrize("ending", [[HANG_UP], []], ids=["hangs up", "falls silent"])
def test_it_reconnects_and_goes_on_counting(camera, monkeypatch, ending):
    monkeypatch.setattr(live, "PATIENCE_SECONDS", 1.5)
    told = []

    def tell(sentence):
        told.append(sentence)
        if len(told) == 1:
            camera.send(*[HANG_UP] * (not ending), *[96] * 100)

    with closing(LiveSource(camera.url, tell).frames()) as frames:
        camera.send(*[0] * 100, *ending)
        later = next(frame for frame in frames if place_of(frame) == 96)
        camera.send(HANG_UP)
    assert later.number >= 99
    assert told[:2] == [f"Lost {camera.name}; trying again.", f"{camera.name} is back."]


def test_a_number_opens_that_camera(monkeypatch):
    class Webcam:
        def __init__(self, number):
            self.picture = np.full((4, 4, 3), number, np.uint8)

        def read(self):
            return True, self.picture

        def release(self):
            released.set()

    released = threading.Event()
    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    with closing(LiveSource("2", print).frames(every=5)) as frames:
        first, second = next(frames), next(frames)
    assert (first.pixels == 2).all()
    assert second.number > first.number
    assert first.number % 5 == second.number % 5 == 0
    assert released.wait(30)
