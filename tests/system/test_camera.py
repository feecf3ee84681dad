"""`hmax detect` on a real RTSP server, which is restarted under it."""

import json
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from benchmarks.serving import HMAX
from tests.system.processes import free_port, running

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@contextmanager
def streaming(port, image):
    script = Path(__file__).with_name("rtsp_server.py")
    with running("/usr/bin/python3", script, port, image, **PIPES) as server, server:
        try:
            assert server.stdout.readline() == "ready\n"
            yield
        finally:
            server.kill()


def test_it_follows_a_camera_through_a_restart(car, tmp_path):
    Image.new("RGB", (320, 240), "grey").save(empty := tmp_path / "empty.jpg")
    name = f"rtsp://127.0.0.1:{(port := free_port())}/main"
    command = [*HMAX, "detect", name.replace("//", "//admin:hun@ter%2F2@"), "--model", "uiuc-car"]
    with streaming(port, car):
        wrong = subprocess.run([*HMAX, "detect", name.replace("//", "//admin:guess@")], **PIPES)
        process = subprocess.Popen(command, **PIPES)
        lines = map(json.loads, process.stdout)
        first = next(lines)
    with process, streaming(port, empty):
        later = next(line for line in lines if line["width"] == 320)
        process.send_signal(signal.SIGINT)
        _, messages = process.communicate()
    assert (wrong.returncode, "guess" in wrong.stdout + wrong.stderr) == (1, False)
    assert [found["label"] for found in first["detections"]] == ["car"]
    assert (later["image"], later["detections"]) == (name, [])
    assert later["frame"] > first["frame"]
    assert messages.splitlines() == [f"Lost {name}; trying again.", f"{name} is back."]
