"""A network camera on loopback. Its blob is as many pixels from the left as frames were sent."""

import base64
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, Queue

import cv2
import numpy as np

PASSWORD = "hunter2"
HANG_UP = None


def frame(place):
    pixels = np.zeros((120, 400, 3), np.uint8)
    pixels[32:80, place : place + 48] = 255, 128, 0  # BGR
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 100])[1].tobytes()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        login = base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
        if self.headers["Authorization"] != f"Basic {login}":
            return self._start(401, {"WWW-Authenticate": 'Basic realm="camera"'})
        if content := self.server.files.get(self.path):
            self._start(200, {"Content-Length": len(content)})
            return self.wfile.write(content)
        self._start(200, {"Content-Type": "multipart/x-mixed-replace; boundary=next"})
        with suppress(Empty, ConnectionError):
            while (place := self.server.script.get(timeout=30)) is not HANG_UP:
                head = f"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {len(frame(place))}"
                self.wfile.write(f"{head}\r\n\r\n".encode() + frame(place) + b"\r\n")
        return None

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


class Camera(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.files = Queue(), {}
        self.name = f"http://127.0.0.1:{self.server_port}"
        self.url = self.name.replace("//", f"//admin:{PASSWORD}@")

    def send(self, *places):
        for place in places:
            self.script.put(place)


@contextmanager
def camera_on_loopback():
    with Camera() as camera:
        threading.Thread(target=camera.serve_forever, args=[0.01], daemon=True).start()
        yield camera
        camera.send(HANG_UP, HANG_UP)
        camera.shutdown()
