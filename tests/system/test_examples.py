"""Each file in examples/, run as its first line says."""

import functools
import http.server
import json
import subprocess
import sys
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.serving import HMAX, serving
from tests.images.pictures import picture

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"


def output(*command):
    return subprocess.check_output(list(map(str, command)), text=True)


@pytest.mark.parametrize("key", ["", "open"])
def test_curl_and_the_client(car, key, monkeypatch):
    monkeypatch.setenv("HMAX_API_KEY", key)
    with serving() as server:
        result = json.loads(output("sh", EXAMPLES / "detect.sh", car, server.url))
        assert result["detections"][0]["label"] == "car"
        assert output(sys.executable, EXAMPLES / "client.py", car, server.url).startswith("car ")


def test_fetch_from_another_origin(browser, car):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=EXAMPLES)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"
        with serving("--cors-origins", origin) as server, browser.new_page() as page:
            page.goto(f"{origin}/fetch.html")
            page.fill("#server", server.url)
            page.set_input_files("#photo", car)
            expect(page.locator("#found")).to_contain_text('"label": "car"')
        site.shutdown()


def test_the_opencv_loop(car, tmp_path):
    frame, path = cv2.imread(str(car)), tmp_path / "clip.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (400, 240))
    for image in (frame, frame * 0, frame):
        writer.write(image)
    writer.release()
    lines = output(sys.executable, EXAMPLES / "opencv_loop.py", path).splitlines()
    assert lines == ["['car']", "[]", "['car']"]


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """An environment of its own, since these libraries bring another build of OpenCV."""
    folder = tmp_path_factory.mktemp("env")
    output("uv", "venv", "--quiet", folder)
    install = "uv", "pip", "install", "--quiet", "-p", folder, "--excludes", "-"
    subprocess.run([*install, ROOT, "trackers"], input=b"opencv-python", check=True)
    return folder / "bin/python"


def test_counting_what_passes(python, tmp_path):
    """Two cars drive to the right, and then one to the left. Another stops short."""
    writer = cv2.VideoWriter(
        str(tmp_path / "road.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (640, 120)
    )
    across = range(-200, 640, 16)
    for left in [*across, *across, *reversed(across), *range(-200, 100, 16)]:
        road = picture().resize((640, 120), box=(0, 0, 20, 120))
        road.paste(picture(), (left, 0))
        writer.write(np.asarray(road.convert("RGB")))
    writer.release()
    lines = output(*HMAX, "detect", tmp_path / "road.avi", "--min-confidence", 0.1)
    command = [python, EXAMPLES / "count_passing.py"]
    events = subprocess.check_output(command, input=lines, text=True).splitlines()
    assert [event.split(": ")[1] for event in events] == [
        "car to the right, 1 so far",
        "car to the right, 2 so far",
        "car to the left, 1 so far",
    ]


def test_supervision(python, car, tmp_path):
    Image.new("L", (300, 200)).save(tmp_path / "blank.png")
    for photo, labels in ((car, "car\n"), (tmp_path / "blank.png", "\n")):
        command = [python, EXAMPLES / "to_supervision.py"]
        assert output(*command, photo, tmp_path / "out.png") == labels
        pixels = cv2.imread(str(tmp_path / "out.png"))
        assert (pixels.max(axis=2) > pixels.min(axis=2)).any() == (photo == car)
