"""Each file in examples/, run as its first line says."""

import functools
import http.server
import json
import subprocess
import sys
import threading
from pathlib import Path

import cv2
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.serving import serving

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


def test_supervision(car, tmp_path):
    """In an environment of its own, since supervision may bring another build of OpenCV."""
    output("uv", "venv", "--quiet", tmp_path / "env")
    output("uv", "pip", "install", "--quiet", "-p", tmp_path / "env", ROOT, "supervision")
    Image.new("L", (300, 200)).save(tmp_path / "blank.png")
    for photo, labels in ((car, "car\n"), (tmp_path / "blank.png", "\n")):
        command = [tmp_path / "env/bin/python", EXAMPLES / "to_supervision.py"]
        assert output(*command, photo, tmp_path / "out.png") == labels
        pixels = cv2.imread(str(tmp_path / "out.png"))
        assert (pixels.max(axis=2) > pixels.min(axis=2)).any() == (photo == car)
